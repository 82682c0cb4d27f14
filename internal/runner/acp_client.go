package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"
)

// acpClient is detoks's side of the connection to one agent process. It offers
// no files and no terminal, so the agent works with its own tools, within the copy.
type acpClient struct {
	agent *Agent
	conn  *acp.Connection
	// inbox takes the agent's requests and responses to conn.
	inbox *io.PipeWriter

	// mu guards all that follows, since conn handles each request in a goroutine of its own.
	mu sync.Mutex
	s  *session
	// id is set once the prompt is on its way. Updates before that replay earlier turns.
	id acp.SessionId
	// program is the agent's own name for itself.
	program    string
	calls      map[acp.ToolCallId]*acpCall
	isReplying bool
}

func newACPClient(agent *Agent, s *session, toAgent io.Writer) *acpClient {
	fromAgent, inbox := io.Pipe()
	c := &acpClient{agent: agent, inbox: inbox, s: s, calls: map[acp.ToolCallId]*acpCall{}}
	c.conn = acp.NewConnection(c.handle, toAgent, fromAgent)
	c.conn.SetLogger(slog.New(slog.DiscardHandler))
	return c
}

// receive takes in one line from the agent. Updates go past conn, which hangs up when it is 1,024 of them behind.
func (c *acpClient) receive(line []byte) {
	var message struct {
		ID, Params json.RawMessage
		Method     string
	}
	_ = json.Unmarshal(line, &message) // any other line has neither an id nor a method
	var notice acp.SessionNotification
	switch {
	case message.ID != nil:
		_, _ = c.inbox.Write(line)
	case message.Method == acp.ClientMethodSessionUpdate && json.Unmarshal(message.Params, &notice) == nil:
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.id != "" && notice.SessionId == c.id {
			c.update(notice.Update)
		}
	}
}

// handle answers a request from the agent.
func (c *acpClient) handle(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch method {
	case acp.ClientMethodSessionRequestPermission:
		var request acp.RequestPermissionRequest
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, acp.NewInvalidParams(err.Error())
		}
		return acp.RequestPermissionResponse{Outcome: c.permission(request)}, nil
	case acp.ClientMethodElicitationCreate:
		var request acpQuestion
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, acp.NewInvalidParams(err.Error())
		}
		c.s.ask(request.String(), "")
		return acp.CreateElicitationCancel{Action: "cancel"}, nil
	}
	return nil, acp.NewMethodNotFound(method)
}

// converse has the whole turn. ctx ends when the turn should, and alive when the process has.
func (c *acpClient) converse(ctx, alive context.Context) {
	var response acp.PromptResponse
	id, err := c.openSession(ctx)
	if err == nil && ctx.Err() == nil {
		c.mu.Lock()
		c.id = id
		prompt := c.s.conversation.prompt(c.s.attempt, c.agent.allowed(c.s.attempt))
		c.mu.Unlock()
		request := acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)}}
		response, err = acp.SendRequest[acp.PromptResponse](c.conn, alive, acp.AgentMethodSessionPrompt, request)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endReply()
	c.s.spend(acpTokens(response.Usage))
	switch {
	case alive.Err() != nil && response.StopReason == "":
		// How the process ended says more than the broken connection does.
	case alive.Err() == nil && ctx.Err() != nil:
		c.s.finish(context.Cause(ctx))
	case err != nil:
		c.s.finish(c.explain(err))
	default:
		c.s.finish(c.failureOf(response.StopReason))
	}
}

// cancel ends the turn early.
func (c *acpClient) cancel(alive context.Context, cause error) {
	c.mu.Lock()
	id := c.id
	c.s.finish(cause)
	c.mu.Unlock()
	if id != "" {
		// Its process is stopped whether or not it hears this.
		_ = c.conn.SendNotification(alive, acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: id})
	}
}

func (c *acpClient) initialize(ctx context.Context) (acp.InitializeResponse, error) {
	// A program that was started without its flag for the protocol would wait for ever.
	ctx, stop := context.WithTimeout(ctx, 2*time.Minute)
	defer stop()
	hello, err := acp.SendRequest[acp.InitializeResponse](c.conn, ctx, acp.AgentMethodInitialize, acp.InitializeRequest{
		ProtocolVersion:    acp.ProtocolVersionNumber,
		ClientCapabilities: acp.ClientCapabilities{Elicitation: &acp.ElicitationCapabilities{Form: &acp.ElicitationFormCapabilities{}}},
	})
	switch {
	case err != nil && ctx.Err() != nil:
		err = errors.New(`it does not answer; check that its "command" starts it as an Agent Client Protocol agent`)
	case err == nil && hello.ProtocolVersion != acp.ProtocolVersionNumber:
		err = fmt.Errorf("it speaks version %d of the protocol, and detoks speaks %d", hello.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	return hello, err
}

// openSession starts a session or goes on with the task's own, and keeps its id if a later attempt could use it.
func (c *acpClient) openSession(ctx context.Context) (acp.SessionId, error) {
	hello, err := c.initialize(ctx)
	if err != nil {
		return "", err
	}
	saved, dir, noServers := c.s.conversation, c.s.attempt.Dir, []acp.McpServer{}
	id, canResume := acp.SessionId(saved.ID), hello.AgentCapabilities.SessionCapabilities.Resume != nil
	var method string
	var request any
	switch {
	case id == "":
		method, request = acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: dir, McpServers: noServers}
	case canResume:
		method, request = acp.AgentMethodSessionResume, acp.ResumeSessionRequest{SessionId: id, Cwd: dir}
	default:
		method, request = acp.AgentMethodSessionLoad, acp.LoadSessionRequest{SessionId: id, Cwd: dir, McpServers: noServers}
	}
	// The three responses differ only in that a new session's has an id.
	opened, err := acp.SendRequest[struct {
		SessionID     acp.SessionId
		ConfigOptions []acpOption
	}](c.conn, ctx, method, request)
	if err != nil {
		return "", err
	}
	id = cmp.Or(id, opened.SessionID)
	if id == "" {
		return "", errors.New("it started no session")
	}
	c.mu.Lock()
	if hello.AgentInfo != nil {
		c.program = hello.AgentInfo.Name
	}
	if canResume || hello.AgentCapabilities.LoadSession {
		saved.ID = string(id)
	}
	c.mu.Unlock()
	return id, c.chooseModel(ctx, id, opened.ConfigOptions)
}

// acpOption is a setting of a session.
type acpOption struct {
	ID       acp.SessionConfigId
	Category acp.SessionConfigOptionCategory
}

// chooseModel fails rather than let another model than the configured one see the project.
func (c *acpClient) chooseModel(ctx context.Context, id acp.SessionId, options []acpOption) error {
	if c.agent.Model == "" {
		return nil
	}
	for _, option := range options {
		if option.Category == acp.SessionConfigOptionCategoryModel {
			choice := acp.SetSessionConfigOptionValueId{SessionId: id, ConfigId: option.ID, Value: acp.SessionConfigValueId(c.agent.Model)}
			_, err := acp.SendRequest[json.RawMessage](c.conn, ctx, acp.AgentMethodSessionSetConfigOption, choice)
			return err
		}
	}
	return errors.New(`it offers no choice of model; remove "model", and name the model in its "command" or its own settings`)
}

func (c *acpClient) explain(err error) error {
	failure, isAgents := errors.AsType[*acp.RequestError](err)
	if !isAgents {
		return fmt.Errorf("%s failed: %w", c.s.kind, err)
	}
	status := 0
	switch {
	case failure.Code == acp.NewAuthRequired(nil).Code:
		status = 401
	case failure.Code > 400 && failure.Code < 600:
		// Gemini CLI passes on its provider's status. With 400, which a bad key also gets, only the text tells.
		status = failure.Code
	}
	return c.s.explain(status, failure.Message+" "+string(failure.Data))
}

func (c *acpClient) failureOf(reason acp.StopReason) error {
	if reason == acp.StopReasonEndTurn {
		return nil
	}
	return fmt.Errorf("%s stopped before it had finished: %s", c.s.kind, cmp.Or(reason, "it gave no reason"))
}
