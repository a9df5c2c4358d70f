package framework

import (
	"net/url"
	"strings"
	"testing"
)

func TestMasterAddresses(t *testing.T) {
	for address, want := range map[string]string{
		"m1":                               "http://m1:5050",
		"\t m1.example.test:5051\r\n":      "http://m1.example.test:5051",
		"HTTPS://m1":                       "https://m1:5050",
		"http://m1:5050/":                  "http://m1:5050",
		"http://m1:5050/#/agents":          "http://m1:5050",
		"http://m1:5050/api/v1/scheduler":  "http://m1:5050",
		"https://proxy:443/my%20mesos/":    "https://proxy:443/my%20mesos",
		"::1":                              "http://[::1]:5050",
		"[::1]":                            "http://[::1]:5050",
		"https://[2001:db8::1]:5051/mesos": "https://[2001:db8::1]:5051/mesos",
	} {
		found, err := parseMasters([]string{address}, "http")
		if err != nil {
			t.Errorf("%q: %v", address, err)
			continue
		}
		wantEqual(t, endpoint(found.listed[0], operatorPath).String(), want+"/api/v1")
	}
}

func TestZooKeeperAddress(t *testing.T) {
	found, err := parseMasters([]string{"zk://me:p@ss/w,rd@z1:2182, z2,[::1]:2183/site/mesos/"}, "https")
	if err != nil {
		t.Fatal(err)
	}
	z := found.zooKeeper
	wantEqual(t, z.Servers, []string{"z1:2182", "z2:2181", "[::1]:2183"})
	wantEqual(t, []string{z.Login, z.Path, z.masterScheme}, []string{"me:p@ss/w,rd", "/site/mesos", "https"})
}

func TestBadConfigIsExplainedWithoutSecrets(t *testing.T) {
	at := func(masters ...string) Config { return Config{Masters: masters} }
	in := func(role string) Config { return Config{Masters: []string{"m1"}, Roles: []string{"hpc", role}} }
	for _, test := range []struct {
		config Config
		want   string
	}{
		{at(), "no Mesos master"},
		{at(""), "has no host"},
		{at("m1:0"), "from 1 to 65535"},
		{at("m1:http"), "from 1 to 65535"},
		{at("m1,m2"), "several hosts"},
		{at("m 1"), "neither a name nor an IP"},
		{at("ftp://m1"), "unknown scheme"},
		{at("http://m1/?a=b"), "query"},
		{at("http://me:hunter2@m1"), "holds a login"},
		{at("zk:/me:hunter2@z1/mesos"), "holds a login"},
		{at("zk://me:hunter2@z1", "z2/mesos"), "give it alone"},
		{at("zk://me:hunter2@z1"), "no path"},
		{at("zk://me:hunter2/mesos"), "in server 1"},
		{at("zk://me:hunter2@z1,/mesos"), "no host in server 2"},
		{at("zk://hunter2@z1/mesos"), "without a password"},
		{in(""), "is empty"},
		{in("bad role"), "space"},
		{in("\ufeffhpc"), "invisible"},
		{in("/hpc"), "slash"},
		{in("a//b"), "slash"},
		{in("a/*"), "reserved"},
		{in(".."), "reserved"},
		{in("a/-b"), "dash"},
		{Config{Masters: []string{"m1"}, Secret: "hunter2"}, "without a principal"},
		{Config{Masters: []string{"m1"}, Principal: "me:hunter2", Secret: "hunter2"}, "colon"},
	} {
		_, err := New(test.config)
		wantError(t, err, test.want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the secret shows in %q", err)
		}
	}
}

func FuzzParseMasters(f *testing.F) {
	for _, seed := range []string{"m1", "[::1]:5050", "fe80::1%eth0", "https://proxy:443/a%20b/#/x", "zk://u:p@z1,z2:2182/mesos"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		found, err := parseMasters([]string{address}, "http")
		switch {
		case err != nil:
		case found.zooKeeper != nil:
			if len(found.zooKeeper.Servers) == 0 || len(found.zooKeeper.Path) < 2 {
				t.Fatalf("unusable: %+v", found.zooKeeper)
			}
		default:
			want := endpoint(found.listed[0], schedulerPath)
			got, err := url.Parse(want.String())
			if err != nil || got.Host != want.Host || got.Path != want.Path || got.Port() == "" {
				t.Fatalf("%#v would be requested as %v: %v", want, got, err)
			}
		}
	})
}
