// Package awstest gives each test a deployment of its own on an emulated AWS account.
package awstest

import (
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"ferry/localstack/emulator"
	"ferry/localstack/front"
	"ferry/localstack/install"
	"ferry/localstack/must"
)

// Account is an emulated account that remembers the calls made to it since it was deployed.
type Account struct {
	*emulator.Account
	Config aws.Config // Root's.

	mu    sync.Mutex
	calls []front.Call
}

// New returns an account on kumo, whose functions accept invokes and do nothing.
func New(t testing.TB) *Account {
	t.Helper()
	return With(t, emulator.Options{})
}

// OnBoth runs a subtest on kumo and another on moto.
func OnBoth(t *testing.T, test func(t *testing.T, a *Account)) {
	t.Helper()
	for _, engine := range []emulator.Engine{emulator.Kumo, emulator.Moto} {
		t.Run(string(engine), func(t *testing.T) { test(t, With(t, emulator.Options{Engine: engine})) })
	}
}

// With returns an account with those options.
func With(t testing.TB, o emulator.Options) *Account {
	t.Helper()
	account, err := emulator.Start(t.Context(), o)
	Require(t, err)
	t.Cleanup(account.Close)
	return Record(account)
}

// Record starts remembering the calls made to an account.
func Record(account *emulator.Account) *Account {
	a := &Account{Account: account, Config: account.Root().Config}
	a.Observe(func(c front.Call) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.calls = append(a.calls, c)
	})
	return a
}

// Require ends the test on an error. It skips the test when the error is that this machine cannot install a tool.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, install.ErrNoInstaller) {
		t.Skip(err)
	}
	must.Do(t, err)
}

// Calls returns the calls that have been answered, in order.
func (a *Account) Calls() []front.Call {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.calls)
}

// Messages returns what has been published, emailed and put on a bus, in order.
func (a *Account) Messages() []front.Message {
	var all []front.Message
	for _, call := range a.Calls() {
		all = append(all, call.Messages()...)
	}
	return all
}
