FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# DuckDB and SQLite need cgo.
RUN CGO_ENABLED=1 go build -trimpath -ldflags='-s -w' -o /out/sluice ./cmd/sluice

FROM debian:trixie-slim
# A new volume takes the mode of /keys, which lets any user id create the key. Only its owner can read the key.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl libstdc++6 tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --user-group --create-home sluice \
    && install -d -o sluice -g sluice /project \
    && install -d -m 1777 /keys
COPY --from=build /out/sluice /usr/local/bin/sluice
USER 1000:1000
ENV SLUICE_KEY_FILE=/keys/master.key
WORKDIR /project
EXPOSE 8420
ENTRYPOINT ["sluice"]
