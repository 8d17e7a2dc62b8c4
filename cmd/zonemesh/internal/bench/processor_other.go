//go:build !unix

package bench

import (
	"runtime"
	"runtime/metrics"
	"time"
)

// processorTime returns the Go runtime's estimate, which it updates at each collection.
func processorTime() time.Duration {
	runtime.GC()
	samples := []metrics.Sample{{Name: "/cpu/classes/total:cpu-seconds"}, {Name: "/cpu/classes/idle:cpu-seconds"}}
	metrics.Read(samples)
	return time.Duration((samples[0].Value.Float64() - samples[1].Value.Float64()) * float64(time.Second))
}

// timeWork returns the real time that some work takes, since processorTime would add a collection to it.
func timeWork(work func()) time.Duration {
	began := time.Now()
	work()
	return time.Since(began)
}
