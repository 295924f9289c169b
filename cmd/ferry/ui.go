package main

import (
	"context"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"ferry/shared/operate/console"
	"ferry/shared/operate/control"
)

func newUICommand(a *app) *cobra.Command {
	var port uint16
	command := &cobra.Command{
		Use:   "ui",
		Short: "Serve the console on this machine, and print its address",
		Long: `Serve the console on this machine until Ctrl-C, and print its address. It acts with your AWS
credentials, and so can anyone on this machine who has that address.`,
		Args: cobra.NoArgs,
		RunE: a.onDeployment(func(ctx context.Context, c *control.Control, _ []string) error {
			listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
			if err != nil {
				return fmt.Errorf("%w: choose another --port, or leave it out", err)
			}
			ui := console.New(c, listener.Addr().String())
			a.tell("The console of owner %s on stack %s is at this address until you press Ctrl-C:", a.owner, a.stack)
			a.say("%s", ui.URL())
			return ui.Serve(ctx, listener)
		}),
	}
	command.Flags().Uint16Var(&port, "port", 0, "the `port` on 127.0.0.1 (default any that is free)")
	return command
}
