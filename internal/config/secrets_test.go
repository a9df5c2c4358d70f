package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"software.sslmate.com/src/go-pkcs12"
)

func TestSecretsComeFromAFileOrAVariable(t *testing.T) {
	inSiteDir(t)
	certificate, key := writeCertificate(t, "unused.pem", time.Now().AddDate(1, 0, 0))
	pfx, err := pkcs12.Modern.Encode(key, certificate, nil, "pass word")
	check(t, err)
	write(t, "client.pem", string(pfx))
	write(t, "password", "\ufeffpass word\r\n")
	write(t, "secret", "from file\n")
	const site = basics + "mesos_principal: p\nmesos_secret_file: secret\nallow_insecure: mesos\n"

	_, err = loadFile(t, site)
	wantErrors(t, err, "site.yaml:4: client_cert: …password")
	s := mustLoadFile(t, site, "--client-cert-password-file", "password")
	if !s.ClientCertificate.Equal(certificate) || FrameworkOf(s).Secret != "from file" {
		t.Errorf("got %+v", s)
	}

	t.Setenv("HPCPOOL_CLIENT_CERT_PASSWORD", "pass word")
	t.Setenv("HPCPOOL_MESOS_SECRET", "from variable")
	wantEqual(t, FrameworkOf(mustLoadFile(t, site)).Secret, "from variable")
	wantEqual(t, FrameworkOf(mustLoadFile(t, site, "--mesos-secret-file", "secret")).Secret, "from file")
	_, err = loadFile(t, basics)
	wantErrors(t, err, "--mesos-principal: …without a principal")
	t.Setenv("HPCPOOL_MESOS_SECRET_FILE", "secret")
	_, err = loadFile(t, site)
	wantErrors(t, err, "HPCPOOL_MESOS_SECRET: HPCPOOL_MESOS_SECRET_FILE is set too")
}

func TestNoSecretIsShown(t *testing.T) {
	inSiteDir(t)
	t.Setenv("HPCPOOL_MESOS_SECRET", "hunter2")
	t.Setenv("HPCPOOL_CLIENT_CERT_PASSWORD", "hunter2")
	s := mustLoadFile(t, basics+`mesos_principal: p
state: zk://u:hunter2@z/s
pools:
  - script_path: https://files/node.ps1?sv=1&sig=hunter2
    uri: https://u:hunter2@files/a.zip
    env: [DB_PASSWORD=hunter2, PROXY=http://u:hunter2@proxy]
  - node_group: g
    command: [join, --token, hunter2, "-certpasswd:hunter2", --api-key=hunter2, --password-file, /etc/p]
    env: [CERT_PASSWORD_FILE=/etc/p, PWD_STYLE=x]
`, "--mesos", "zk://u:hunter2@z/m", "--allow-insecure", "mesos,zookeeper,task-secrets")
	if shown := fmt.Sprint(s.Effective, s.Warnings); strings.Contains(shown, "hunter2") || strings.Count(shown, "/etc/p") != 3 {
		t.Errorf("shown: %s", shown)
	}
	wantLines(t, s.Warnings, "--mesos: …HPCPOOL_MESOS")
	wantEqual(t, s.Setups["default"].Command.Env[0].Value, "hunter2")

	for _, line := range []string{
		"mesos_secret: hunter2", "env: PASSWORD hunter2", "state: zk://hunter2@z/s", "state: zk:/u:hunter2@z/s", "head_url: https://u:hunter2@h",
		"uri: https://u:hunter2@h:x/a", "password=hunter2", "mesos_secret:hunter2: x", "pools: [{headnode: 'u:hunter2@h'}]",
	} {
		if _, err := loadFile(t, basics+"mesos_principal: p\n"+line); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gives %v", line, err)
		}
	}
}
