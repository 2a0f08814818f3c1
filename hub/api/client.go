package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/viewtally/viewtally/jetstream"
)

// ErrNoHub means that a request reached no hub, or got no answer in time.
var ErrNoHub = errors.New("no answer from the hub")

// A Client asks a hub. It is safe for concurrent use, and reconnects by itself.
// A refusal by the hub is an *Error.
type Client struct {
	conn   *nats.Conn
	invite jetstream.Invite
}

// Connect returns a client of the hub that made an invite.
func Connect(invite jetstream.Invite, options ...nats.Option) (*Client, error) {
	return ConnectContext(context.Background(), invite, options...)
}

// ConnectContext is Connect that gives up when ctx ends. The client outlives ctx.
func ConnectContext(ctx context.Context, invite jetstream.Invite, options ...nats.Option) (*Client, error) {
	conn, err := invite.ConnectContext(ctx, options...)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn, invite: invite}, nil
}

// Close ends the connection.
func (c *Client) Close() { jetstream.Close(c.conn) }

// Patience stretches a timeout that suits a quick link to suit the client's.
func (c *Client) Patience(usual time.Duration) time.Duration {
	return jetstream.Patience(usual, jetstream.HandshakeTime(c.conn))
}

// Invite returns the invite that the client connected with.
func (c *Client) Invite() jetstream.Invite { return c.invite }

// Top returns a ranking, with all its pages joined.
func (c *Client) Top(ctx context.Context, request TopRequest) (Top, error) {
	top, err := Call[Top](ctx, c, TopSubject, request)
	for err == nil && top.Next != "" {
		var page Top
		page, err = Call[Top](ctx, c, TopSubject, TopRequest{Page: top.Next})
		top.Videos, top.Next = append(top.Videos, page.Videos...), page.Next
	}
	return top, err
}

// Video returns one video's figures, series and breakdowns.
func (c *Client) Video(ctx context.Context, request VideoRequest) (Video, error) {
	return Call[Video](ctx, c, VideoSubject, request)
}

// Query groups and filters views, and joins the answer's pages.
func (c *Client) Query(ctx context.Context, request QueryRequest) (Query, error) {
	subject := QuerySubject
	if c.invite.Role == jetstream.Admin && slices.ContainsFunc(slices.Concat(request.By, List(request.Where)), namesViewer) {
		subject = AdminQuerySubject
	}
	query, err := Call[Query](ctx, c, subject, request)
	for err == nil && query.Next != "" {
		var page Query
		page, err = Call[Query](ctx, c, subject, QueryRequest{Page: query.Next})
		query.Rows, query.Next = append(query.Rows, page.Rows...), page.Next
	}
	return query, err
}

func namesViewer(term string) bool { return strings.Contains(strings.ToLower(term), string(DimViewer)) }

// Readings sums up devices' readings, and joins the answer's pages.
func (c *Client) Readings(ctx context.Context, request ReadingsRequest) (Readings, error) {
	all, err := Call[Readings](ctx, c, ReadingsSubject, request)
	for err == nil && all.Next != "" {
		var page Readings
		page, err = Call[Readings](ctx, c, ReadingsSubject, ReadingsRequest{Page: all.Next})
		all.Readings, all.Next = append(all.Readings, page.Readings...), page.Next
	}
	return all, err
}

// Status returns the state of the hub and its fleet, with all its pages joined.
func (c *Client) Status(ctx context.Context) (Status, error) {
	status, err := Call[Status](ctx, c, StatusSubject, StatusRequest{})
	for err == nil && status.Next != "" {
		var page Status
		page, err = Call[Status](ctx, c, StatusSubject, StatusRequest{Page: status.Next})
		status.Agents, status.Next = append(status.Agents, page.Agents...), page.Next
	}
	return status, err
}

// Recount returns once the hub serves a new generation that covers all that the
// stream held when it was called. It needs an admin's invite.
func (c *Client) Recount(ctx context.Context) (Generation, error) {
	return Call[Generation](ctx, c, BatchRunSubject, Empty{})
}

// Read returns a stored record. It needs an admin's invite.
func (c *Client) Read(ctx context.Context, request ReadRequest) ([]byte, error) {
	return ask(ctx, c, ReadSubject, request)
}

// Call sends one request on any of this package's subjects, and waits for its
// reply until ctx ends or the connection is lost.
func Call[Reply, Request any](ctx context.Context, c *Client, subject string, request Request) (reply Reply, err error) {
	data, err := ask(ctx, c, subject, request)
	if err != nil {
		return reply, err
	}
	if err := json.Unmarshal(data, &reply); err != nil {
		return reply, fmt.Errorf("the reply on %s is not a hub's: %w", subject, err)
	}
	return reply, nil
}

func ask[Request any](ctx context.Context, c *Client, subject string, request Request) ([]byte, error) {
	if err := c.mayAsk(subject); err != nil {
		return nil, err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	if c.invite.Cluster {
		return c.askCluster(ctx, subject, body)
	}
	message, err := c.request(ctx, subject, body)
	if err != nil {
		return nil, err
	}
	return ReplyOf(message)
}

// ReplyOf returns the body of a hub's reply, or its refusal as an *Error.
func ReplyOf(message *nats.Msg) ([]byte, error) {
	if code := message.Header.Get(micro.ErrorCodeHeader); code != "" {
		refusal := &Error{Message: message.Header.Get(micro.ErrorHeader)}
		refusal.Code, _ = strconv.Atoi(code)
		_ = json.Unmarshal(message.Data, refusal) // the header's text will do otherwise
		return nil, refusal
	}
	return message.Data, nil
}

// mayAsk spares the caller a denied publish, which would look like a timeout.
func (c *Client) mayAsk(subject string) error {
	needed := jetstream.Reader
	if strings.HasPrefix(subject, jetstream.AdminPrefix) {
		needed = jetstream.Admin
	}
	if role := c.invite.Role; role != needed && role != jetstream.Admin {
		return &Error{Code: 403, Message: fmt.Sprintf(
			`invite %q has the role %s, and this needs %s; get one with "viewtally invite NAME --role %[3]s"`, c.invite.Name, role, needed)}
	}
	return nil
}

func (c *Client) request(ctx context.Context, subject string, body []byte) (*nats.Msg, error) {
	message, err := jetstream.Request(ctx, c.conn, subject, body)
	switch {
	case err == nil:
		return message, nil
	case errors.Is(err, nats.ErrMaxPayload):
		return nil, fmt.Errorf("the request is %d bytes, and one message holds %d; send less at a time", len(body), c.conn.MaxPayload())
	case errors.Is(c.conn.LastError(), nats.ErrAuthorization) && !c.conn.IsConnected():
		return nil, c.invite.Explain(nats.ErrAuthorization)
	}
	return nil, fmt.Errorf("%w at %s (%w); check that it is running", ErrNoHub, c.invite.URL, err)
}
