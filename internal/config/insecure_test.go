package config

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/hpcpool/hpcpool/framework"
)

func TestEachExposureNeedsItsOwnConsent(t *testing.T) {
	inSiteDir(t)
	write(t, "secret", "s")
	all := "mesos,head,zookeeper,listen,open-state,task-secrets,"
	for lines, use := range map[string]string{
		"mesos_secret_file: secret\nmesos_principal: p": "mesos",
		"head_url: http://head1":                        "head",
		"state: zk://u:p@z1/s":                          "zookeeper",
		"state: zk://localhost/s":                       "open-state",
		"listen: ':8350'":                               "listen",
		"listen: 192.0.2.1:8350":                        "listen",
		"env: DB_PASSWORD=x":                            "task-secrets",
		"env: SLURM_JWT=x":                              "task-secrets",
		"env: DB=Server=db;Pwd=x":                       "task-secrets",
		"env: PROXY=http://u:p/w@proxy":                 "task-secrets",
		"uri: https://files/a.zip?sig=x":                "task-secrets",
		"command: [sh, -c, 'a=b join --token=x']":       "task-secrets",
	} {
		t.Run(lines, func(t *testing.T) {
			_, err := loadFile(t, basics+lines, "--allow-insecure", strings.Replace(all, use+",", "", 1))
			wantErrors(t, err, "site.yaml:…--allow-insecure "+use)
			mustLoadFile(t, basics+lines+"\nallow_insecure: ["+use+"]")
		})
	}
	_, err := loadFile(t, basics+"allow_insecure: true")
	wantErrors(t, err, "site.yaml:7: allow_insecure: …write mesos, head")
}

func TestWhatExposesNothingNeedsNoConsent(t *testing.T) {
	inSiteDir(t)
	for _, lines := range []string{
		"state: zk://u:p@127.0.0.1/s", "listen: localhost:0", "listen: ':8350'\nlisten_cert: client.pem", "mesos_principal: p",
		"uri: https://files:8443/kit@2/a.zip",
		"env: [DB_PASSWORD_FILE=/etc/db, TOKENIZERS_PARALLELISM=false]", "command: [sh, -c, 'echo no token; a=b', 'https://tokens.example:8443']",
	} {
		wantLines(t, mustLoadFile(t, basics+lines).Warnings)
	}
}

func TestADownloadNeedsTLSOrAChecksum(t *testing.T) {
	inSiteDir(t)
	for _, flags := range []string{
		"--script-path http://files/n.ps1", "--script-path HTTP://localhost/n.ps1", "--uri http://files/a.zip", "--uri ftp://files/a", "--uri hdfs:///a",
	} {
		_, err := loadFile(t, basics, strings.Fields(flags)...)
		wantErrors(t, err, "--…use https, or end the URL in #sha256=")
	}
	_, err := loadFile(t, basics+"uri: https://files/a#sha256=abc")
	wantErrors(t, err, "site.yaml:7: uri: …64 hex digits")

	sum := strings.Repeat("ab", 32)
	s := mustLoadFile(t, basics+"uri:\n- hdfs:///kits/a.tgz#sha256="+sum+"\n- /opt/b\n", "--script-path", "http://files/n.ps1?v=2#sha256="+strings.ToUpper(sum))
	wantEqual(t, s.Setups["default"].Command.URIs, []framework.URI{
		{Value: "http://files/n.ps1?v=2", OutputFile: "n.ps1", SHA256: sum, Executable: true},
		{Value: "hdfs:///kits/a.tgz", OutputFile: "a.tgz", SHA256: sum, Extract: true},
		{Value: "/opt/b", Extract: true},
	})
}

func TestSlurmsSocketIsInAFolderThatOthersCannotWrite(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("folders have no mode")
	}
	inSlurmSiteDir(t)
	folder := t.TempDir()
	check(t, os.Chmod(folder, 0o750))
	mustLoadFile(t, slurmBasics, "--partition", "burst", "--head-url", "unix://"+filepath.Join(folder, "socket"))
	check(t, os.Chmod(folder, 0o777|os.ModeSticky))
	for _, socket := range []string{"socket", "absent/socket"} {
		_, err := loadFile(t, slurmBasics, "--partition", "burst", "--head-url", "unix://"+filepath.Join(folder, socket))
		wantErrors(t, err, "--head-url: …a folder of its own")
	}
}
