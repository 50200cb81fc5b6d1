package catalogtype

import "time"

// AlertDefinition is a webhook that is told when a table of its space stops being healthy, and when it recovers.
type AlertDefinition struct {
	Name   string `json:"name,omitempty"`
	URL    string `json:"url,omitempty" doc:"Where messages are posted. It is encrypted, and never shown."`
	Secret string `json:"secret,omitempty" doc:"The key that signs them: whsec_ and then base64. It is encrypted, and never shown."`
}

// Alert is a saved [AlertDefinition], without its address and its secret.
type Alert struct {
	ID    string `json:"id"`
	Space string `json:"space"`
	Name  string `json:"name"`
	// Paused is set by a restore. Its messages wait until it is resumed.
	Paused    bool      `json:"paused,omitempty"`
	UpdatedAt time.Time `json:"updated_at"`
}

// FailedDelivery is an alert that has messages which it has not accepted. They are tried again.
type FailedDelivery struct {
	Alert string `json:"alert"`
	// Messages counts all that wait, and Since is when the oldest was recorded.
	Messages int       `json:"messages"`
	Since    time.Time `json:"since"`
	// Error is that of the oldest message that has failed. It may name the receiver's host, so only
	// administrators of the instance get it.
	Error string `json:"error,omitempty"`
}

// AlertMessage is the body of a webhook. It holds no value of any row, and so no run's error.
type AlertMessage struct {
	// Type is "table." and a [HealthState] or "recovered", or else "release.created", "access.requested" or "alert.test".
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	// Text is one line for people.
	Text string    `json:"text"`
	Data AlertData `json:"data"`
}

// AlertData says what a message is about. Only the fields that apply to its type are set.
type AlertData struct {
	Space string `json:"space"`
	Table string `json:"table,omitempty"`
	// Run is the id of the run that failed.
	Run     string `json:"run,omitempty"`
	Dataset string `json:"dataset,omitempty"`
	// Release is a release's number.
	Release int    `json:"release,omitempty"`
	Label   string `json:"label,omitempty"`
	// Request is the id of a request for access.
	Request   string `json:"request,omitempty"`
	Requester string `json:"requester,omitempty"`
}
