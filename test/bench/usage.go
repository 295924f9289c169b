package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"ferry/shared/base/collect"
)

// usage is what one run took. What does not apply to it is zero.
type usage struct {
	wall, cpu time.Duration
	peakKiB   int64
	mysqlCPU  time.Duration
	awsCalls  int64
}

// measure runs a command under the meter.
func (b *bench) measure(cmd *exec.Cmd) (u usage, err error) {
	results, meterEnd, err := os.Pipe()
	if err != nil {
		return u, err
	}
	defer results.Close()
	var output bytes.Buffer
	cmd.Path, cmd.Args = b.meter, append([]string{b.meter}, cmd.Args...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &output, &output, []*os.File{meterEnd}
	err = cmd.Run()
	meterEnd.Close()
	if err != nil {
		return u, fmt.Errorf("%s: %w\n%s", cmd.Args[1:], err, &output)
	}
	_, err = fmt.Fscan(results, &u.wall, &u.cpu, &u.peakKiB)
	return u, err
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// usedBy returns the CPU time and peak memory of a live process.
func usedBy(pid int) (u usage, err error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return u, err
	}
	const userTicks, tick = 11, 10 * time.Millisecond // The place is among the fields after the name.
	var user, system int64
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if _, err := fmt.Sscan(fields[userTicks]+" "+fields[userTicks+1], &user, &system); err != nil {
		return u, err
	}
	u.cpu = time.Duration(user+system) * tick
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if match := peakMemory.FindSubmatch(status); match != nil {
		u.peakKiB, err = strconv.ParseInt(string(match[1]), 10, 64)
	}
	return u, err
}

// runs is the repetitions of one trial.
type runs []usage

func sorted[T ~int64](r runs, of func(usage) T) []T {
	values := collect.Map(r, of)
	slices.Sort(values)
	return values
}

func median[T ~int64](r runs, of func(usage) T) T {
	values := sorted(r, of)
	return (values[(len(r)-1)/2] + values[len(r)/2]) / 2
}

func wall(u usage) time.Duration     { return u.wall }
func cpu(u usage) time.Duration      { return u.cpu }
func mysqlCPU(u usage) time.Duration { return u.mysqlCPU }
func peakKiB(u usage) int64          { return u.peakKiB }
func awsCalls(u usage) int64         { return u.awsCalls }
