package wire

import "strings"

// MatchTopic reports whether an AMQP topic pattern matches a routing key: "*"
// stands for one word and "#" for any number of them.
func MatchTopic(pattern, key string) bool {
	if pattern == "#" {
		return true
	}
	p := wordsOf(pattern)
	k := wordsOf(key)
	// Only the latest "#" ever needs to take another word, so the cost is at
	// most the product of the two lengths.
	var retryP, retryK words
	canRetry := false
	for k.more {
		want, restP := p.next()
		got, restK := k.next()
		switch {
		case p.more && want == "#":
			p = restP
			retryP = restP
			retryK = k
			canRetry = true
		case p.more && (want == "*" || want == got):
			p = restP
			k = restK
		case canRetry:
			_, retryK = retryK.next()
			p = retryP
			k = retryK
		default:
			return false
		}
	}
	for p.more {
		var want string
		want, p = p.next()
		if want != "#" {
			return false
		}
	}
	return true
}

// words is a place in a dotted name. The empty name has no words.
type words struct {
	text string
	more bool
}

func wordsOf(text string) words { return words{text, text != ""} }

func (w words) next() (string, words) {
	word, rest, more := strings.Cut(w.text, ".")
	return word, words{rest, more}
}
