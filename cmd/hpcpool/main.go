// Command hpcpool grows and shrinks an HPC cluster with borrowed machines.
package main

import (
	"os"

	"github.com/hpcpool/hpcpool/internal/cli"
)

func main() { os.Exit(cli.Execute(os.Args[1:])) }
