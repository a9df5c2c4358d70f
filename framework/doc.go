// Package framework is a small client for the Mesos v1 scheduler API in JSON.
//
// A [Scheduler] finds the leading master, stays subscribed to it, and hands
// each [Event] to one function. Calls such as [Scheduler.Launch] are queued and
// never block. They are not retried: whenever the fate of a call is in doubt the
// scheduler subscribes again, which voids every outstanding offer. So on each
// [Subscribed] event the caller forgets its offers, reconciles its tasks, and
// revives if it wants machines.
//
// A [SandboxReader] reads what tasks have written, from their agents.
package framework
