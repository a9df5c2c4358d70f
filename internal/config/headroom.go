package config

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/hpcpool/hpcpool/grow"
	"github.com/hpcpool/hpcpool/internal/text/plain"
)

var (
	headroom     = kind[grow.Headroom]{label: "number|percent", parse: parseHeadroom, show: showHeadroom}
	headroomForm = regexp.MustCompile(`^(?:(\d+)|(\d*\.?\d+)[\s\pZ]*%)$`)
)

func parseHeadroom(text string) (room grow.Headroom, err error) {
	switch parts := headroomForm.FindStringSubmatch(plain.Visible(text)); {
	case parts == nil:
		return room, fmt.Errorf("%q is neither a number of machines nor a share of them: write it like 8, 5%% or 2.5%%", text)
	case parts[1] != "":
		room.Machines, err = number(0).parse(parts[1])
	default:
		room.Percent, _ = strconv.ParseFloat(parts[2], 64) // Too many digits give infinity.
	}
	switch {
	case err != nil:
	case room == grow.Headroom{}:
		err = fmt.Errorf("%s would keep nodes while the owner has no machine free: give 1 or more, or raise idle-timeout if you mean that", text)
	case room.Percent >= 100:
		err = fmt.Errorf("%s can never be free while a node is borrowed: give less than 100%%", text)
	}
	return room, err
}

func showHeadroom(room grow.Headroom) string {
	if room.Percent > 0 {
		return strconv.FormatFloat(room.Percent, 'f', -1, 64) + "%"
	}
	return strconv.Itoa(room.Machines)
}
