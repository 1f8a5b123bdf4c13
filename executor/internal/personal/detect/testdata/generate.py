"""Prints columns of made-up values as JSON, by Faker and python-stdnum, which share no code with the detector."""

import json
import random
import sys
from collections.abc import Callable

from faker import Faker
from stdnum import iban
from stdnum.de import idnr

ROWS = 1000
seed = int(sys.argv[1])
Faker.seed(seed)
random.seed(seed)
us, de, gb, fr, es, it, nl = (Faker(locale) for locale in ["en_US", "de_DE", "en_GB", "fr_FR", "es_ES", "it_IT", "nl_NL"])
Make = Callable[[], object]


def any_of(*makers: Make) -> Make:
    return lambda: random.choice(makers)()


def german_tax_id() -> str:
    while not idnr.is_valid(number := us.numerify("%##########")):
        pass
    return number


ibans = any_of(de.iban, gb.iban, fr.iban, es.iban, it.iban, nl.iban)
# For each kind: a telling name for its column, and its values.
personal: dict[str, tuple[str, Make]] = {
    "email": ("email", any_of(us.email, de.free_email, fr.company_email)),
    "phone": ("phone", any_of(us.phone_number, de.phone_number, gb.phone_number, fr.phone_number)),
    "iban": ("iban", any_of(ibans, lambda: iban.format(str(ibans())))),
    "payment_card": ("card_number", us.credit_card_number),
    "ip_address": ("ip", any_of(us.ipv4_public, us.ipv4_private, us.ipv6)),
    "mac_address": ("mac", us.mac_address),
    "vin": ("vin", us.vin),
    "us_ssn": ("ssn", us.ssn),
    "de_tax_id": ("steuer_id", any_of(german_tax_id, lambda: idnr.format(german_tax_id()))),
    "de_social_security": ("sv_nummer", de.rvnr),
    # Faker's own prefix, ZZ, is never issued.
    "uk_nino": ("nino", lambda: gb.ssn().replace("ZZ", gb.lexify("??", "ACEHJLMPRSWXY")).replace("T", gb.lexify("?", "ABCD"))),
    "fr_nir": ("nir", fr.ssn),
    "es_dni": ("dni", any_of(es.nif, es.nie)),
    "it_fiscal_code": ("codice_fiscale", it.ssn),
    "nl_bsn": ("bsn", nl.ssn),
}
ordinary: dict[str, Make] = {
    **{f"time, {unit}": lambda n=n: random.randrange(10**9 * n, 2 * 10**9 * n) for unit, n in {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}.items()},
    **{f"random id, {n} digits": lambda n=n: us.numerify("%" + "#" * (n - 1)) for n in range(8, 20)},
    **{f"order {mask}": lambda mask=mask: us.bothify(mask).upper()
       for mask in ["ORD-####-######", "###-#######-#######", "####-####-####-####", "###-###-####", "??######?", "########?", "DE" + "#" * 20]},
    **{f"date {form}": lambda form=form: us.date(form + " %H:%M", end_datetime=1_800_000_000) for form in ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %m %Y"]},
    "EAN": any_of(us.ean13, us.ean8), "ISBN": any_of(us.isbn10, us.isbn13), "UUID": us.uuid4,
    "hash": any_of(us.md5, us.sha1, us.sha256, lambda: us.hexify("^" * 16), lambda: us.hexify("^" * 24)),
    "version": lambda: ".".join(str(random.randrange(n)) for n in (15, 20, 30, 200)),
    "decimal": lambda: random.random() * 10 ** random.randrange(12),
    "thousands": lambda: f"{random.randrange(10**11):,}".replace(",", "."),
    "coordinates": lambda: f"{us.latitude():+} {us.longitude():+}",
    "user agent": us.user_agent, "URL": us.uri, "path": us.file_path, "price": any_of(us.pricetag, de.pricetag),
    "street address": any_of(us.address, de.address, gb.address, fr.address), "text": any_of(us.text, de.text), "BIC": de.swift,
}

columns = [{"source": what, "name": "c", "values": [str(make()) for _ in range(ROWS)]} for what, make in ordinary.items()]
for kind, (name, make) in personal.items():
    values = [str(make()) for _ in range(ROWS)]
    columns += [
        {"kind": kind, "source": "alone", "name": "c", "values": values},
        {"kind": kind, "source": "in text", "name": "c", "values": [f"{us.sentence()[:-1]} {v}, {de.sentence()}" for v in values]},
        {"kind": kind, "source": "named", "name": name, "values": values},
    ]
json.dump(columns, sys.stdout)
