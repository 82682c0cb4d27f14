package tools

import (
	"context"
	"time"
)

func currentTime(env Env) Tool {
	type arguments struct {
		Timezone string `json:"timezone,omitempty" jsonschema:"an IANA name such as Asia/Seoul; the user's own if left out"`
	}
	return define("current_time", Reads, "Tell the date and time now.",
		func(_ context.Context, a arguments) (string, error) {
			now := env.Now()
			if a.Timezone != "" {
				zone, err := time.LoadLocation(a.Timezone)
				if err != nil {
					return "", err
				}
				now = now.In(zone)
			}
			return now.Format(time.RFC3339 + " (Monday)"), nil
		})
}
