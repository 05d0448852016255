package rabbit

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/jmsg-relay/jmsg/model"
)

const (
	// limitedSince is the major version from which a quorum queue has defaultDeliveryLimit, and a negative limit is none.
	limitedSince         = 4
	defaultDeliveryLimit = 20

	replaceAdvice = "No policy lifts that: give its names another QueueName, and delete it once it is empty."
)

// Risks says how a source's queue can lose messages or their order, and what mends that, as far as its
// declaration shows. A queue that DeclareQueue made has none, and nor has one that is missing.
func (b *Broker) Risks(ctx context.Context, source model.Source) ([]string, error) {
	// Declaring a missing queue would make it.
	if exists, err := b.HasQueue(ctx, source); !exists {
		return nil, err
	}
	found, err := b.learnShape(ctx, source.Name(), shape{durable: true, arguments: queueArguments(source)})
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && !errors.Is(err, model.ErrUnavailable) {
		return []string{fmt.Sprintf("jmsg cannot tell whether the queue %q drops messages, as the broker answers %q. Check its arguments and its policy.",
			source.Name(), refusal.Reason)}, nil
	}
	conn := b.control.conn.Load()
	if err == nil && conn == nil {
		err = errNotConnected
	}
	if err != nil {
		return nil, describe(err, "examining the queue %q", source.Name())
	}
	version, _ := conn.Properties["version"].(string)
	first, _, _ := strings.Cut(version, ".")
	major, _ := strconv.Atoi(first)
	return found.risks(source, conn.Config.Vhost, major), nil
}

// risks has one text for what only a new queue mends, and one for what a policy does.
func (s shape) risks(source model.Source, vhost string, major int) (risks []string) {
	add := func(flaws []string, advice string) {
		if len(flaws) > 0 {
			risks = append(risks, fmt.Sprintf("the queue %q %s. %s", source.Name(), strings.Join(flaws, ", and "), advice))
		}
	}
	add(s.lastingFlaws(source, major), replaceAdvice)
	flaws, policy := s.mendableFlaws(major)
	add(flaws, "jmsg cannot see whether a policy lifts that. This one does: `"+policyCommand(vhost, source.Name(), policy)+"`.")
	return risks
}

// lastingFlaws are those that no policy mends: of an argument and a policy, the lower limit counts.
func (s shape) lastingFlaws(source model.Source, major int) (flaws []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			flaws = append(flaws, fmt.Sprintf(format, args...))
		}
	}
	add(!s.durable, "is not durable, so a restart of the broker empties it")
	add(s.autoDelete, "is deleted with its messages when its last reader leaves (auto-delete)")
	add(s.arguments[argType] == amqp.QueueTypeStream, "is a stream, whose readers miss what came while they were away")
	ttl, hasTTL := s.number(amqp.QueueMessageTTLArg)
	add(hasTTL, "drops a message after %d ms (x-message-ttl)", ttl)
	expiry, expires := s.number(amqp.QueueTTLArg)
	add(expires, "is deleted with its messages after %d ms without use (x-expires)", expiry)
	limit, limited := s.number(argDeliveryLimit)
	add(limited && (limit >= 0 || major < limitedSince) && limit < deliveryLimit && s.isQuorum(),
		"drops a message after %d redeliveries (x-delivery-limit)", max(0, limit))
	add(s.lengthLimit() != "" && s.overflow() == amqp.QueueOverflowDropHead, "drops its oldest messages beyond %s", s.lengthLimit())
	add(source.Ordered && s.arguments[argSingleActive] != true, "lacks x-single-active-consumer, so two nodes break its order")
	return flaws
}

// mendableFlaws come from the broker's defaults. It returns them with the members of the policy that replaces those.
func (s shape) mendableFlaws(major int) (flaws, policy []string) {
	if _, limited := s.number(argDeliveryLimit); !limited && s.isQuorum() && major >= limitedSince {
		flaws = append(flaws, fmt.Sprintf("has no x-delivery-limit, so by default it drops a message after %d redeliveries", defaultDeliveryLimit))
		policy = append(policy, fmt.Sprintf(`"delivery-limit":%d`, deliveryLimit))
	}
	if s.lengthLimit() != "" && s.overflow() == "" && s.arguments[argType] != amqp.QueueTypeStream {
		flaws = append(flaws, "by default drops its oldest messages beyond "+s.lengthLimit())
		policy = append(policy, `"overflow":"reject-publish"`)
	}
	return flaws, policy
}

func (s shape) isQuorum() bool { return s.arguments[argType] == amqp.QueueTypeQuorum }

// overflow is what the queue was told to do when it is full, or empty. A quorum queue ignores reject-publish-dlx.
func (s shape) overflow() string {
	overflow, _ := s.arguments[amqp.QueueOverflowArg].(string)
	if s.isQuorum() && overflow == amqp.QueueOverflowRejectPublishDLX {
		return amqp.QueueOverflowDropHead
	}
	return overflow
}

func (s shape) lengthLimit() string {
	var limits []string
	for _, key := range []string{amqp.QueueMaxLenArg, amqp.QueueMaxLenBytesArg} {
		if limit, has := s.number(key); has {
			limits = append(limits, fmt.Sprint(key, " ", limit))
		}
	}
	return strings.Join(limits, " or ")
}

func policyCommand(vhost, queue string, policy []string) string {
	return fmt.Sprintf("rabbitmqctl set_policy -p %s --apply-to queues --priority 100 %s %s %s", shellWord(vhost),
		shellWord("jmsg-"+queue), shellWord("^"+regexp.QuoteMeta(queue)+"$"), shellWord("{"+strings.Join(policy, ",")+"}"))
}

func shellWord(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
