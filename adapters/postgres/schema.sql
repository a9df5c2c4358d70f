-- A job queue that hpcpool can grow and shrink. Load it once:
--
--   psql -v ON_ERROR_STOP=1 -f schema.sql
--
-- See docs/command-head.md in hpcpool.
BEGIN;
CREATE SCHEMA hpcpool;

CREATE TABLE hpcpool.jobs (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    command    text NOT NULL,
    queue      text NOT NULL DEFAULT 'default' CHECK (queue ~ '^[A-Za-z0-9_.-]{1,64}$'),
    cores      integer NOT NULL DEFAULT 1 CHECK (cores BETWEEN 1 AND 1000000),
    state      text NOT NULL DEFAULT 'queued' CHECK (state IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    worker     text,
    attempts   integer NOT NULL DEFAULT 0,
    exit_code  integer,
    queued_at  timestamptz NOT NULL DEFAULT now(),
    started_at timestamptz,
    ended_at   timestamptz
);
CREATE INDEX ON hpcpool.jobs (lower(queue), id) WHERE state = 'queued';
CREATE INDEX ON hpcpool.jobs (worker) WHERE state = 'running';

CREATE TABLE hpcpool.workers (
    name      text PRIMARY KEY CHECK (name = lower(name)),
    queues    text[] NOT NULL,
    cores     integer NOT NULL CHECK (cores > 0),
    -- A new worker takes no job until hpcpool resumes it.
    accepting boolean NOT NULL DEFAULT false,
    seen_at   timestamptz NOT NULL DEFAULT now()
);

CREATE FUNCTION hpcpool.is_alive(w hpcpool.workers) RETURNS boolean LANGUAGE sql STABLE
    RETURN w.seen_at > now() - interval '30 seconds';

-- named returns the hosts in a JSON list, as the workers' table spells them.
CREATE FUNCTION hpcpool.named(list jsonb) RETURNS SETOF text LANGUAGE sql IMMUTABLE
BEGIN ATOMIC
    SELECT lower(jsonb_array_elements_text(list));
END;

-- forget deletes workers, and queues again whatever they were running.
CREATE FUNCTION hpcpool.forget(names text[]) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    DELETE FROM hpcpool.workers WHERE name = ANY (names);
    UPDATE hpcpool.jobs SET state = 'queued', worker = NULL, started_at = NULL
    WHERE state = 'running' AND worker = ANY (names);
END;

-- The head's verbs. Each takes the verb's input.

CREATE FUNCTION hpcpool.demand(input jsonb) RETURNS jsonb LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH shapes AS (
        SELECT lower(queue) AS queue, cores, count(*) AS count, min(id) AS first
        FROM hpcpool.jobs WHERE state = 'queued' GROUP BY 1, 2
    ), queues AS (
        SELECT queue, jsonb_agg(jsonb_build_object('count', count, 'cores', cores) ORDER BY first) AS jobs
        FROM shapes GROUP BY queue
    )
    SELECT jsonb_build_object('demand', coalesce(jsonb_object_agg(queue, jsonb_build_object('jobs', jobs)), '{}'))
    FROM queues;
END;

CREATE FUNCTION hpcpool.nodes(input jsonb) RETURNS jsonb LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT jsonb_build_object('nodes', coalesce(jsonb_agg(jsonb_build_object(
        'name', w.name,
        'phase', CASE WHEN w.accepting THEN 'online' WHEN busy THEN 'draining' ELSE 'offline' END,
        'health', CASE WHEN hpcpool.is_alive(w) THEN 'healthy' ELSE 'failed' END,
        'activity', CASE WHEN busy THEN 'busy' ELSE 'idle' END)), '[]'))
    FROM hpcpool.workers w,
        LATERAL (SELECT EXISTS (SELECT FROM hpcpool.jobs WHERE state = 'running' AND worker = w.name) AS busy) jobs
    WHERE w.name IN (SELECT hpcpool.named(input -> 'hosts'));
END;

CREATE FUNCTION hpcpool.drain(input jsonb) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    UPDATE hpcpool.workers SET accepting = false WHERE name IN (SELECT hpcpool.named(input -> 'names'));
END;

CREATE FUNCTION hpcpool.resume(input jsonb) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    UPDATE hpcpool.workers SET accepting = true WHERE name IN (SELECT hpcpool.named(input -> 'names'));
END;

-- remove leaves alone a worker that is alive, and has a job or could take one.
CREATE FUNCTION hpcpool.remove(input jsonb) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT hpcpool.forget(array(
        SELECT w.name FROM hpcpool.workers w
        WHERE w.name IN (SELECT hpcpool.named(input -> 'names')) AND (
            NOT hpcpool.is_alive(w)
            OR NOT w.accepting AND NOT EXISTS (SELECT FROM hpcpool.jobs WHERE state = 'running' AND worker = w.name))
        FOR UPDATE));
END;

-- The worker's calls.

-- register replaces a dead worker of that name, and fails if there is a live one.
CREATE FUNCTION hpcpool.register(me text, my_queues text[], my_cores integer) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    SELECT hpcpool.forget(array(SELECT w.name FROM hpcpool.workers w WHERE w.name = me AND NOT hpcpool.is_alive(w) FOR UPDATE));
    INSERT INTO hpcpool.workers (name, queues, cores) VALUES (me, my_queues, my_cores);
END;

-- claim is the heartbeat, and fills the worker's free cores. It is false for a worker that was removed.
CREATE FUNCTION hpcpool.claim(me text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    self hpcpool.workers;
    free integer;
    taken integer;
BEGIN
    -- A drain waits for this row's lock, so no job starts once a drain has returned.
    UPDATE hpcpool.workers SET seen_at = now() WHERE name = me RETURNING * INTO self;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    SELECT self.cores - coalesce(sum(cores), 0) INTO free FROM hpcpool.jobs WHERE state = 'running' AND worker = me;
    WHILE self.accepting AND free > 0 LOOP
        UPDATE hpcpool.jobs SET state = 'running', worker = me, attempts = attempts + 1, started_at = now()
        WHERE id = (
            SELECT id FROM hpcpool.jobs
            WHERE state = 'queued' AND lower(queue) = ANY (self.queues) AND cores <= free
            ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
        RETURNING cores INTO taken;
        EXIT WHEN NOT FOUND;
        free := free - taken;
    END LOOP;
    RETURN true;
END;
$$;

CREATE FUNCTION hpcpool.finish(me text, job bigint, code integer) RETURNS void LANGUAGE sql
BEGIN ATOMIC
    UPDATE hpcpool.jobs SET state = CASE code WHEN 0 THEN 'succeeded' ELSE 'failed' END, exit_code = code, ended_at = now()
    WHERE id = job AND state = 'running' AND worker = me;
END;

COMMIT;
