// Command runner is the Lambda function that claims runs and works on each until it ends or
// the invocation's time is nearly up.
package main

import (
	"ferry/shared/base/gcpace"
	"ferry/shared/cloud/entry"
)

func main() {
	gcpace.Start()
	entry.Serve(newRunner, (*runner).handle, (*runner).doTask)
}
