//go:build !race

package bubble

const hasRaceDetector = false
