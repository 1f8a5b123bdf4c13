package definition

import (
	"regexp"
	"slices"
)

// Webhook is where the notifications of some events go.
type Webhook struct {
	// Variable is the environment variable that holds its URL.
	Variable string
	On       []string
}

var webhookVariable = regexp.MustCompile(`^[A-Za-z_]\w{0,99}$`)

// addWebhooks reads `notify`. Entries with the same variable are one webhook, so that it hears of nothing twice.
func (b *builder) addWebhooks(n *node) {
	p := b.project
	for _, entry := range n.list() {
		if entry.invalid {
			continue
		}
		variable := entry.get("url_env")
		if !webhookVariable.MatchString(variable.text()) {
			b.add(variable.at, "url_env takes the name of an environment variable, and not the URL, which is a secret")
		}
		i := slices.IndexFunc(p.Webhooks, func(w Webhook) bool { return w.Variable == variable.text() })
		if i < 0 {
			i = len(p.Webhooks)
			p.Webhooks = append(p.Webhooks, Webhook{Variable: variable.text()})
		}
		p.Webhooks[i].On = append(p.Webhooks[i].On, entry.get("on").textsOrOne()...)
	}
}
