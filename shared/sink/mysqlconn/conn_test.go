package mysqlconn_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"ferry/localstack/must"
	"ferry/localstack/mysqld"
	"ferry/localstack/mysqld/mysqltest"
	"ferry/localstack/mysqlproxy"
	"ferry/shared/base/fault"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink/mysqlconn"
	"ferry/shared/sink/mysqlconn/conntest"
	"ferry/shared/sink/sqljob"
)

// outcome returns a script's output, followed by its error.
func outcome(t *testing.T, db job.Database, o mysqlconn.Options, statements ...string) string {
	output, err := sqljob.Run(t.Context(), job.SQL{Database: db, Statements: statements}, o)
	if err != nil {
		return output + "\nerror: " + err.Error()
	}
	return output
}

func contains(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("got %q, want %q in it", got, part)
		}
	}
}

func TestAUserFromASecretIsMaskedOnlyAsAName(t *testing.T) {
	o, spec := conntest.Options(t), mysqltest.New(t).Spec()
	values := map[string]string{"user": "admin", "password": "not-the-password"}
	var err error
	o.Params, err = param.New(t.Context(), param.Options{
		Redactor: o.Redactor, Secrets: func(_ context.Context, _, name string) (string, error) { return values[name], nil },
	})
	if err != nil {
		t.Fatal(err)
	}
	spec.Username, spec.Password = "${secret:user}", "${secret:password}"
	refusal := o.Redactor.String(outcome(t, spec, o, "DO 1"))
	if contains(t, refusal, "check username"); strings.Contains(refusal, "admin") {
		t.Errorf("the refusal names the user: %s", refusal)
	}
	contains(t, o.Redactor.String(`{"role":"admin","echo":"not-the-password"}`), `{"role":"admin","echo":"***"}`)

	// The same secret is masked everywhere once it also serves as a credential.
	spec.Password = spec.Username
	outcome(t, spec, o, "DO 1")
	contains(t, o.Redactor.String(`{"role":"admin"}`), `{"role":"***"}`)
}

func TestTheSessionCannotBeMadeLenient(t *testing.T) {
	db := mysqltest.New(t)
	db.Exec("CREATE TABLE t (v VARCHAR(2))")
	spec := db.Spec()
	spec.URL += "?characterEncoding=utf8&sessionVariables=group_concat_max_len=77"
	spec.Session = []string{"SET sql_mode = 'NO_BACKSLASH_ESCAPES', NAMES latin1", "SET @who = '${who}'"}
	contains(t, outcome(t, spec, conntest.Options(t), "SELECT HEX(@who), HEX('👑'), @@group_concat_max_len", "INSERT INTO t VALUES ('abc')"),
		"4F274E65696C205C20407461626C65\tF09F9191\t77", "Data too long")
}

func TestFailuresToConnectNameTheRemedy(t *testing.T) {
	db := mysqltest.New(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	stopped, err := mysqlproxy.Start(db.Server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	stopped.Close()

	for want, change := range map[string]func(*job.Database){
		"check username and password": func(d *job.Database) { d.Password = "wrong" },
		"create the database":         func(d *job.Database) { d.Schema = "absent" },
		"the server is running":       func(d *job.Database) { d.URL = stopped.JDBC(db.Name) },
		"did not answer in time":      func(d *job.Database) { d.URL = "jdbc:mysql://" + silent.Addr().String() + "/x?connectTimeout=50" },
		"session statement 1":         func(d *job.Database) { d.Session = []string{"SET nothing = 1"} },
		"reached\n1":                  func(d *job.Database) { d.URL = "jdbc:mysql://" + stopped.Addr + "," + db.Server.Addr },
	} {
		spec := db.Spec()
		change(&spec)
		contains(t, outcome(t, spec, conntest.Options(t), "SELECT 1 AS reached"), want)
	}
}

func TestAWrongPasswordIsABadCredential(t *testing.T) {
	spec := mysqltest.New(t).Spec()
	spec.Password = "wrong"
	_, err := must.Get(mysqlconn.Open(t.Context(), spec, conntest.Options(t))).Connect(t.Context(), mysqlconn.ForRows)
	if got := fault.Explain(err); got.Kind != fault.BadCredential || !strings.HasPrefix(got.Cause, "Error ") {
		t.Errorf("got %+v", got)
	}
}

// certificate returns one for 127.0.0.1 that signs itself, and the flags that give it to a server.
func certificate(t *testing.T) (ca string, flags []string) {
	source := httptest.NewTLSServer(nil)
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	ca = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}))
	path := filepath.Join(t.TempDir(), "server.pem")
	if err := os.WriteFile(path, append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), ca...), 0o600); err != nil {
		t.Fatal(err)
	}
	return ca, []string{"--ssl-cert=" + path, "--ssl-key=" + path}
}

func TestTLSAndIAM(t *testing.T) {
	ca, flags := certificate(t)
	db := mysqltest.Private(t, flags...)
	plain, err := mysqlproxy.Start(db.Server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer plain.Close()
	byName := strings.Replace(db.JDBC(), "127.0.0.1", "localhost", 1)

	const encrypted, unencrypted, untrusted = "Ssl_version\tTLS", "Ssl_version\t\n", "the server's authority"
	for _, c := range []struct {
		url, ca string
		iam     bool
		want    string
	}{
		{url: db.JDBC(), want: encrypted},
		{url: db.JDBC() + "?useSSL=false", want: unencrypted},
		{url: plain.JDBC(db.Name), want: unencrypted},
		{url: plain.JDBC(db.Name) + "?sslMode=REQUIRED", want: "enable TLS"},
		{url: db.JDBC() + "?sslMode=VERIFY_CA", want: untrusted},
		{url: db.JDBC() + "?sslMode=VERIFY_IDENTITY", ca: ca, want: encrypted},
		{url: byName + "?sslMode=VERIFY_IDENTITY", ca: ca, want: untrusted},
		{url: byName, ca: ca, want: encrypted},
		{url: plain.JDBC(db.Name), ca: ca, want: "enable TLS"},
		{url: db.JDBC(), ca: "ca.pem", want: "holds no certificate"},
		{url: db.JDBC(), ca: ca, iam: true, want: encrypted},
		{url: db.JDBC(), iam: true, want: untrusted},
		{url: db.JDBC() + "?useSSL=false", iam: true, want: "only over TLS"},
	} {
		spec, o := db.Spec(), conntest.Options(t)
		spec.URL, spec.CA, spec.IAM = c.url, c.ca, c.iam
		if c.iam {
			spec.Password = ""
			o.RDSToken = func(_ context.Context, address, user string) (string, error) {
				contains(t, address+" "+user, db.Server.Addr+" "+mysqld.User)
				return mysqld.Password, nil
			}
		}
		contains(t, outcome(t, spec, o, "SHOW STATUS LIKE 'Ssl_version'", "DO 0"), c.want)
	}
}

func TestAFailedHandshakeNamesTheWayAroundIt(t *testing.T) {
	db := mysqltest.New(t)
	server, err := net.Dial("tcp", db.Server.Addr)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	greeting := make([]byte, 1024)
	n, err := server.Read(greeting)
	if err != nil {
		t.Fatal(err)
	}
	const toCapabilities, offersTLS = 1 + 4 + 8 + 1, 0x08 // From the end of the version; in the second byte.
	greeting[5+bytes.IndexByte(greeting[5:], 0)+toCapabilities+1] |= offersTLS

	old, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer old.Close()
	go func() {
		for c, err := old.Accept(); err == nil; c, err = old.Accept() {
			_, _ = c.Write(greeting[:n])
			_, _ = c.Read(make([]byte, 36))
			_, _ = c.Write([]byte("\x16\x00\x00\x02\xff\x13\x04#08S01Bad handshake")) // Not in TLS, as MySQL 5.7 with yaSSL answers.
			c.Close()
		}
	}()
	spec := db.Spec()
	spec.URL = "jdbc:mysql://" + old.Addr().String() + "/shop"
	contains(t, outcome(t, spec, conntest.Options(t), "DO 0"), "add useSSL=false")
}

func TestErrorsOfAServerThatHasBecomeReadOnlyAreTransient(t *testing.T) {
	for _, number := range []uint16{1015, 1290, 1792, 1836} {
		if !mysqlconn.IsTransient(&mysql.MySQLError{Number: number}) {
			t.Errorf("error %d is not", number)
		}
	}
}
