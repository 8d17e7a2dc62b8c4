//go:build race

package bubble

const hasRaceDetector = true
