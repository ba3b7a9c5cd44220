package api

// Paused says whose timeouts and reminders are stopped.
type Paused struct {
	All   bool     `json:"all" doc:"Every flow, those added later too."`
	Flows []string `json:"flows" nullable:"false"`
}

// PauseRequest names the flow to pause or resume.
type PauseRequest struct {
	Flow string `json:"flow,omitempty" doc:"Every flow if left out."`
}
