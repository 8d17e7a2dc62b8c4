//go:build unix

package bench

import (
	"syscall"
	"time"
)

// processorTime returns this process's, user and system together.
func processorTime() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // it can't fail with these arguments
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

// timeWork returns the processor time that some work takes.
func timeWork(work func()) time.Duration {
	before := processorTime()
	work()
	return processorTime() - before
}
