package logformat

import (
	"bytes"
	"errors"
	"strings"
)

// A layout is a product's fixed format. Its template is matched strictly, since
// each is tried on lines that it may have nothing to do with.
type layout struct {
	family  family
	product product
	template
	separator byte
	required  int // variables; older versions and some settings leave out the others
}

const (
	proxyManagerRequest = `- $request_method $scheme $host "$request_uri" [Client $remote_addr] [Length $body_bytes_sent] [Gzip $_] `
	envoyRequest        = `[$start_time] "$request" $status $flags `
	envoyResponse       = `$received $body_bytes_sent $duration_ms $_ "$http_x_forwarded_for" "$http_user_agent" "$id" "$host"`
	istioConnection     = ` "$upstream" $cluster $_ $_ $remote_addr`
	balancerRequest     = `$end_time $balancer $remote_addr:$port $target $_ $_ $_ $status $_ $received $bytes_sent ` +
		`"$request" "$http_user_agent"`
)

var layouts = []layout{
	// Nginx Proxy Manager's "proxy" and "standard".
	newLayout(proxyManager, anyProduct,
		`[$time_local] $cache $_ $status `+proxyManagerRequest+`[Sent-to $_] "$http_user_agent" "$http_referer"`, ""),
	newLayout(proxyManager, anyProduct, `[$time_local] $status `+proxyManagerRequest+`"$http_user_agent" "$http_referer"`, ""),

	// Envoy's default, then Istio's since 1.9 and before.
	newLayout(envoyText, envoy, envoyRequest+envoyResponse, istioConnection),
	newLayout(envoyText, envoy, envoyRequest+`$details $termination "$failure" `+envoyResponse, istioConnection),
	newLayout(envoyText, envoy, envoyRequest+`"$policy" "$failure" `+envoyResponse, istioConnection),

	newLayout(s3Text, s3,
		`$owner $s3_bucket [$start_time] $remote_addr $requester $id $operation $s3_key $request $status $error `+
			`$body_bytes_sent $object_size $duration_ms $_ $http_referer $http_user_agent`,
		` $version $host_id $signature $cipher $authentication $host`),

	// Amazon's application and classic load balancers.
	newLayout(balancer, anyProduct, `$type `+balancerRequest,
		` $cipher $tls $group "$trace" "$sni" "$certificate" $rule $start_time`),
	newLayout(balancer, anyProduct, balancerRequest, ""),

	newLayout(bunny, anyProduct,
		`$cache|$status|$msec|$bytes_sent|$zone|$remote_addr|$http_referer|$url|$location|$http_user_agent|$id|$country`,
		`|$body_bytes_sent|$range|$authorization`),
}

func newLayout(f family, p product, required, optional string) layout {
	l := layout{family: f, product: p, required: len(variablePattern.FindAllString(required, -1))}
	l.template = splitTemplate(required + optional)
	l.separator = ' '
	if strings.Contains(required, "|") {
		l.separator = '|'
	}
	return l
}

// parseLayouts tries the accepted layouts. It returns errUnknown if the line has the shape of none.
func (p *Parser) parseLayouts(line []byte, r *Record) error {
	for i := range layouts {
		if p.format.families&layouts[i].family == 0 || !p.gather(&layouts[i], line) {
			continue
		}
		*r = Record{Duration: unknownDuration}
		if err := p.assemble(r); err == nil || errors.Is(err, ErrJunk) {
			return err
		}
	}
	return errUnknown
}

// gather collects the fields of a line, and reports whether it has the layout's shape.
func (p *Parser) gather(l *layout, line []byte) bool {
	line, ok := bytes.CutPrefix(line, l.opening)
	if !ok {
		return false
	}
	p.fields.reset()
	p.fields.product = l.product
	// Where nothing is quoted, only the number of columns shows that two lines have run together.
	if l.separator == '|' {
		if columns := bytes.Count(line, []byte("|")) + 1; columns != l.required && columns != len(l.variables) {
			return false
		}
	}
	for i := range l.variables {
		v := &l.variables[i]
		value, rest, found := v.cutStrictly(line, l.separator)
		if isTorn(value) || opensStamp(value) {
			return false
		}
		if !found || v.meaning.role == clientRole && len(given(value)) > 0 && !looksLikeAddress(value) {
			return i >= l.required
		}
		if v.meaning.role != ignored {
			p.fields.set(&v.meaning, p.unescaped(value))
		}
		if line, ok = bytes.CutPrefix(rest, v.then); !ok {
			return i+1 >= l.required
		}
	}
	return true
}

// cutStrictly returns the variable's value and what follows it. A value that
// the template gives no quotes may have them all the same, and without them
// ends at the first separator.
func (v *variable) cutStrictly(s []byte, separator byte) (value, rest []byte, found bool) {
	stop := separator
	if len(v.then) > 0 {
		stop = v.then[0]
	}
	switch {
	case stop == '"':
		end := closingQuote(s)
		return s[:max(end, 0)], s[max(end, 0):], end >= 0
	case stop == ' ' && len(s) > 0 && s[0] == '"':
		end := closingQuote(s[1:]) + 1
		return s[min(1, end):end], s[end+1:], end > 0
	case stop == ':': // before a port
		word, _ := cutByte(s, ' ')
		end := bytes.LastIndexByte(word, ':')
		return bytes.Trim(s[:max(end, 0)], "[]"), s[max(end, 0):], end >= 0
	}
	end := 0
	for {
		word, _ := cutByte(s[end:], stop)
		end += len(word)
		switch {
		case stop == ' ' && end < len(s) && bytes.HasSuffix(word, []byte(",")): // nginx tried several upstreams
			end++
		case stop == ' ' && bytes.HasPrefix(s[end:], []byte(" : ")): // or several groups of them
			end += len(" : ")
		default:
			return s[:end], s[end:], true
		}
	}
}

// closingQuote finds a quote that ends a field. Not every product escapes those within one.
func closingQuote(s []byte) int {
	for i := 0; ; i++ {
		next := bytes.IndexByte(s[i:], '"')
		if next < 0 {
			return -1
		}
		i += next
		if (i+1 == len(s) || s[i+1] == ' ') && !isEscaped(s, i) {
			return i
		}
	}
}
