package doctor_test

import _ "github.com/hpcpool/hpcpool/internal/daemon" // It registers the head types.
