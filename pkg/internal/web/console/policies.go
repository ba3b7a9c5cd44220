package console

import (
	"cmp"
	"net/url"
	"slices"

	"github.com/lapse/lapse/pkg/internal/order"
)

type policiesPage struct {
	Policies []order.Policy
	Flows    []*order.Flow
}

func (c *Console) policies(v *visit) error {
	policies, err := c.DB.Policies(v.Context())
	if err != nil {
		return err
	}
	return render(v, "policies", policiesPage{policies, c.Engine.Flows().All()})
}

type policyPage struct {
	Name   string
	Exists bool
	Groups []fieldGroup
	Values url.Values
	Wrong  string // the field that an error names
}

// findPolicy returns nil if there is none.
func (c *Console) findPolicy(v *visit, name string) (*order.Policy, error) {
	policies, err := c.DB.Policies(v.Context())
	if i := slices.IndexFunc(policies, func(p order.Policy) bool { return p.Name == name }); i >= 0 {
		return &policies[i], err
	}
	return nil, err
}

func (c *Console) policy(v *visit) error {
	p := policyPage{Name: v.Form.Get("name"), Groups: policyFields(c.Engine.Flows())}
	if p.Name != "" {
		stored, err := c.findPolicy(v, p.Name)
		if stored == nil {
			return cmp.Or[error](err, order.Errorf(order.NotFound, "there is no policy %.130q", p.Name))
		}
		p.Exists, p.Values = true, policyValues(*stored, c.zone())
	}
	return render(v, "policy", p)
}

func (c *Console) savePolicy(v *visit) error {
	p := policyPage{Name: v.Form.Get("name"), Exists: v.field("exists") != "", Groups: policyFields(c.Engine.Flows()), Values: v.Form}
	if !p.Exists {
		p.Name = v.field("name")
	}
	if err := c.storePolicy(v, p); err != nil {
		p.Wrong = v.refuse(err)
		return render(v, "policy", p)
	}
	v.leaveNotice(notice{good, "Saved " + p.Name + "."})
	v.redirect("/policies")
	return nil
}

func (c *Console) storePolicy(v *visit, p policyPage) error {
	body, err := policyJSON(p.Groups, p.Values)
	if err != nil {
		return err
	}
	policy, err := c.decoder().Policy(p.Name, body)
	if err != nil {
		return err
	}
	if !p.Exists {
		if taken, err := c.findPolicy(v, p.Name); taken != nil || err != nil {
			return cmp.Or[error](err, order.Invalidf("name", "there is a policy %q already; edit it, or choose another name", p.Name))
		}
	}
	_, err = c.Operator.PutPolicy(v.Context(), v.actor(), policy)
	return err
}

func (c *Console) deletePolicy(v *visit) (notice, error) {
	name := v.Form.Get("name")
	return notice{good, "Deleted " + name + "."}, c.Operator.DeletePolicy(v.Context(), v.actor(), name)
}
