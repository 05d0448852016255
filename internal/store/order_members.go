package store

import (
	"database/sql"
	"slices"

	"gorm.io/gorm"

	"github.com/jmsg-relay/jmsg/model"
)

// An order group is named after its URL, but waiting deliveries follow a changed one. So until it is empty,
// jmsg_order_members says which consumers have joined it, and their later deliveries join it too.

type member struct {
	key model.ID
	ref model.Ref
}

// followGroups puts each delivery into the group that its key already has for its consumer, or else for another
// consumer with the same URL today. It returns the rows of jmsg_order_members to save once the groups are locked.
func followGroups(tx *gorm.DB, joining []*model.Delivery) (rows []any, err error) {
	var keys []model.ID
	for _, d := range joining {
		if d.Scope != nil {
			keys = append(keys, d.Scope.Key)
		}
	}
	groups := map[model.ID]map[model.Ref]model.ID{}
	for _, key := range keys {
		groups[key] = map[model.Ref]model.ID{}
	}
	err = eachByID(tx, "SELECT order_key, ref, line FROM jmsg_order_members WHERE order_key IN ", distinct(keys), "", func(rows *sql.Rows) error {
		var key, group sql.RawBytes
		var ref model.Ref
		err := rows.Scan(&key, &ref, &group)
		if err == nil {
			groups[toID(key)][ref] = toID(group)
		}
		return err
	})
	saved := map[member]bool{}
	for _, d := range joining {
		if d.Scope == nil {
			continue
		}
		joined := groups[d.Scope.Key]
		d.Order = groupToFollow(d, joined)
		if own := (member{d.Scope.Key, d.Ref}); !saved[own] {
			joined[d.Ref], saved[own] = d.Order, true
			rows = append(rows, own.key[:], int64(own.ref), d.Order[:])
		}
	}
	return rows, err
}

// groupToFollow goes through the few consumers that have joined a group for the key, since a pattern can have thousands of peers.
func groupToFollow(d *model.Delivery, joined map[model.Ref]model.ID) model.ID {
	if group, found := joined[d.Ref]; found {
		return group
	}
	group, peers := d.Order, d.Scope.Peers
	for ref, its := range joined {
		if i := slices.Index(peers, ref); i >= 0 {
			group, peers = its, peers[:i] // the first peer counts
		}
	}
	return group
}
