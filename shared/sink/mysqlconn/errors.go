package mysqlconn

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/go-sql-driver/mysql"

	"ferry/shared/base/fault"
)

// The server's error numbers that more than one package acts on.
const (
	CodeDatabaseDenied = 1044
	CodeTableDenied    = 1142
	CodeColumnDenied   = 1143
	CodeUnknownColumn  = 1054
	CodeNoSuchTable    = 1146
	CodeLockTimeout    = 1205
	CodeDeadlock       = 1213
)

const (
	codeCannotLock          = 1015 // As Aurora says that a table is read-only, after a failover.
	codeTableReadOnly       = 1036
	codeTooManyConnections  = 1040
	codeAccessDenied        = 1045
	codeAccessDeniedBare    = 1698 // MariaDB may say this of a user that does not exist.
	codeNoSuchDatabase      = 1049
	codeShuttingDown        = 1053
	codeNoSuchThread        = 1094
	codeUserConnections     = 1203
	codeUserResource        = 1226
	codeReadOnlyOption      = 1290 // Also the old primary, during a failover.
	codeInterrupted         = 1317
	codeNoSuchPlugin        = 1524
	codeReadOnlyTransaction = 1792
	codeInnoDBReadOnly      = 1874
	codeReadOnly            = 1836
	codeKilled              = 1927
	codeIdle                = 4031
)

// Code returns the server's number for an error, or 0 if the error is not the server's.
func Code(err error) uint16 {
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return failure.Number
	}
	return 0
}

// IsRefusal reports whether the server has refused a statement, and would do so again.
func IsRefusal(err error) bool { return Code(err) != 0 && !IsTransient(err) }

// IsTransient reports whether the same work may succeed in a new session.
func IsTransient(err error) bool {
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok {
		switch failure.Number {
		case CodeLockTimeout, CodeDeadlock, codeTooManyConnections, codeUserConnections, codeUserResource,
			codeShuttingDown, codeReadOnlyOption, codeReadOnly, codeInterrupted, codeKilled, codeIdle,
			codeCannotLock, codeTableReadOnly, codeReadOnlyTransaction, codeInnoDBReadOnly:
			return true
		}
		return string(failure.SQLState[:2]) == "08" // Connection exceptions.
	}
	for _, broken := range []error{mysql.ErrInvalidConn, driver.ErrBadConn, sql.ErrConnDone, io.EOF, io.ErrUnexpectedEOF} {
		if errors.Is(err, broken) {
			return true
		}
	}
	_, network := errors.AsType[net.Error](err)
	return network
}

// explain adds the place and the remedy to a failure to connect.
func (db *DB) explain(address string, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	failed, _ := errors.AsType[*net.OpError](err)
	remedy := "check jdbcUrl"
	switch code := Code(err); {
	case (code == codeAccessDenied || code == codeAccessDeniedBare) && db.iam:
		remedy = "check that the user has IAM authentication and that the role may rds-db:connect"
	case (code == codeAccessDenied || code == codeAccessDeniedBare):
		err = fault.BadCredential.Mark(err)
		remedy = "check username and password, and that the user may connect from this host"
	case code == codeNoSuchPlugin:
		remedy = "check username, as MySQL also says this of a user that does not exist; else have the user identified with caching_sha2_password"
	case code == codeNoSuchDatabase:
		remedy = "create the database or correct its name in jdbcUrl"
	case code == CodeDatabaseDenied:
		remedy = "check the database's name in jdbcUrl, and the user's grants on it"
	case code != 0:
		remedy = "the server refused the session"
	case untrusted && isRDS(address):
		remedy = "Ferry may lack the roots of this region; save " + rdsBundle(address) + " and give it as ca"
	case untrusted:
		remedy = "give the certificate of the server's authority as ca, and use the host name that the server's certificate has"
	case errors.Is(err, mysql.ErrNoTLS):
		remedy = "enable TLS on the server, or use sslMode=PREFERRED"
	case errors.Is(err, context.DeadlineExceeded):
		remedy = "the server did not answer in time; check the host and port in jdbcUrl, and that a firewall or security group lets this machine in"
	case db.url.TLS == TLSPreferred && (failed == nil || failed.Op != "dial") && (IsTransient(err) || strings.HasPrefix(err.Error(), "tls:")):
		remedy = "check that this is a running MySQL server; if it is one whose TLS is too old, as in some builds of 5.7, add useSSL=false to jdbcUrl"
	case IsTransient(err):
		remedy = "check the host and port in jdbcUrl, and that the server is running"
	}
	return fmt.Errorf("%w: %w", fault.In(err, "connect to MySQL at %s as '%s'", address, db.url.Username), fault.Remedy(remedy))
}
