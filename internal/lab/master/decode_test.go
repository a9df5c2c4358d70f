package master

import "testing"

// FuzzDecode holds that no body panics the decoder, or passes without a framework id.
func FuzzDecode(f *testing.F) {
	f.Add(`{"type":"SUBSCRIBE","subscribe":{"framework_info":{"user":"u","name":"n","failover_timeout":1e99}}}`)
	f.Add(`{"framework_id":{"value":"f"},"type":"ACCEPT","accept":{"operations":[{"type":"LAUNCH","launch":{"task_infos":[null]}}]}}`)
	f.Add(`{"framework_id":{"value":"f"},"type":"ACKNOWLEDGE","acknowledge":{"uuid":[1,2]}}`)
	f.Fuzz(func(t *testing.T, body string) {
		var c call
		if decode([]byte(body), &c) == "" && c.problem("") == "" && c.Type != "SUBSCRIBE" && c.FrameworkID == nil {
			t.Errorf("%s passed without a framework id", body)
		}
	})
}
