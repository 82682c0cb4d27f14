package state_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/detoks/detoks/state"
)

func TestSecretsByName(t *testing.T) {
	const value = "dummy1234567"
	for _, name := range strings.Fields("GITHUB_PAT DB_PASS STRIPE_KEY_LIVE GITHUB_TOKEN_RO MYSQL_PWD GPG_PASSPHRASE APP_SECRET_2") {
		assert.Equal(t, "[secret:"+name+"]", state.SecretsIn([]string{name + "=" + value}).Hide(value))
	}
	for _, name := range strings.Fields("PWD PATH TOKEN_URL KEY_NAME PASSWORD_STORE_DIR SSH_AUTH_SOCK GIT_CONFIG_KEY_0 MAX_TOKENS PASSENGER BYPASS") {
		assert.Equal(t, value, state.SecretsIn([]string{name + "=" + value}).Hide(value), name)
	}
	secrets := state.SecretsIn([]string{"DATABASE_URL=postgres://app:" + value + "@db/x", "TLS_KEY=-----BEGIN X-----\r\nfirst-dummy-line\r\nsecond-dummy-line\r\n"})
	assert.NotContains(t, secrets.Hide("the password is "+value+"\n+second-dummy-line\n"), "dummy")
}

func TestSecretsByShape(t *testing.T) {
	filler := strings.Repeat("dummy0", 10)
	begin, end := "-----BEGIN RSA "+"PRIVATE KEY-----", "-----END RSA PRIVATE KEY-----"
	for text, want := range map[string]string{
		"postgres://app:dummy@db/x redis://:dum@my@cache\n":                            "postgres://app:[secret]@db/x redis://:[secret]@cache\n",
		"jdbc:x://db?user=u&password=dummy&a=b f(password=word)":                       "jdbc:x://db?user=u&password=[secret]&a=b f(password=word)",
		"a=ghp_" + filler + " b=sk_live_" + filler + `"` + "\nsk-ant-" + filler + "\n": `a=[secret] b=[secret]"` + "\n[secret]\n",
		"+" + begin + "\n+" + filler + "\n+" + filler + "\n+dummy==\n+" + end + "\nok": "+" + begin + "\n+[secret]\n+[secret]\n+[secret]\n+" + end + "\nok",
		`"` + begin + `\n` + filler + `\n` + end + `"`:                                 `"` + begin + `\n[secret]\n` + end + `"`,
		"https://host:8080/a@b ssh://git@host/x https://u:$TOKEN@h task-" + filler:     "",
		"grep found " + begin + " in\nsrc/internal/crypto/testdata/keys.go\n":          "",
	} {
		if want == "" {
			want = text
		}
		var none *state.Secrets
		assert.Equal(t, want, none.Hide(text))
		var shown strings.Builder
		log := state.NewLog(t.TempDir(), state.LogName(1), none, &shown)
		for n := range len(text) {
			_, _ = io.WriteString(log, text[n:n+1])
		}
		_, err := log.Close()
		require.NoError(t, err)
		assert.Equal(t, want, shown.String())
	}
}
