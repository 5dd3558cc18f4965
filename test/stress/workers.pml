/*
 * How workers wake and park (worker_group.hpp), and how the monitor watches them (monitor.hpp).
 *
 * Each access to an atomic is one step, and so is each section under a mutex. A take that finds
 * nothing changes nothing, so the load that guards it is part of its step. Where the code counts
 * turns or reads the clock, the model takes either branch. Memory is sequentially consistent, every
 * active worker gets a thread, and neither overflow nor closing is modelled. The nursery is to the
 * protocol what the ring is.
 *
 * A thread outside the pool schedules PARENT, which blocks until every other strand has run. The
 * pool has two workers, or starts with one: then it grows, or else PARENT does not block. There are
 * two loads:
 *
 *   local   PARENT first schedules two children on its worker: one for the ring, one for the slot
 *   shared  the outside thread also schedules OTHER, which may yield once
 *
 * The monitor samples at any moment, any number of times, and may narrow the group to one worker.
 * At some point it turns patient, and samples only when nobody else can move: a few such samples
 * must then get a strand run.
 */

#define WORKERS 2
#define SAMPLES_UNTIL_BLOCKED 2
#define MOST_FRUITLESS_SAMPLES 4

/* The strands. Zero is null. */
#define PARENT 1
#define CHILD_1 2
#define CHILD_2 3
#define OTHER 4

#define BIT(n) (1 << (n))
#define ALL_STRANDS 30

/* Each worker's. */
chan ring[WORKERS] = [2] of { byte };
byte latest[WORKERS];
bool running[WORKERS], stuck[WORKERS], slice_over[WORKERS];
bool on_context[WORKERS];

/* Guarded by the group's mutex. */
chan woken = [2] of { byte };
byte yielded;
bool is_active[WORKERS], is_new[WORKERS];
byte limit, active_count, running_count;
bool waking, visitors_are_frequent, is_narrow;
bool reported_quiet = true;

/* The monitor's. */
bool armed;
byte stuck_samples[WORKERS];

/* For the assertions only. */
byte finished;
bool has_yielded, has_blocked, load_is_local;
bool ringing;   /* The monitor is in a sample that has not reported quiet. */
byte arms_owed; /* Workers that have ended a quiet spell, and are about to arm the monitor. */
byte fruitless_samples;

/* Waking */

/* The worker is queued on the context after the mutex is unlocked, which only delays its start. */
inline wake_one() {
    if
    :: !waking && active_count < (is_narrow -> 1 : limit) ->
        chosen = (is_active[0] -> 1 : 0);
        assert(!is_active[chosen] && !on_context[chosen]);
        is_active[chosen] = true;
        active_count++;
        is_new[chosen] = true;
        waking = true;
        on_context[chosen] = true;
        chosen = 0
    :: else
    fi
}

inline has_shared_work(answer) {
    answer = len(woken) != 0;
    answer = answer || yielded != 0
}

/* Queueing */

inline schedule_from_outside(strand) {
    atomic {
        woken ! strand;
        if
        :: visitors_are_frequent = true
        :: visitors_are_frequent = false
        fi;
        wake_one()
    }
}

inline keep_spare() {
    atomic { ring[me] ! spare; spare = 0 }
}

inline schedule_from_worker(strand) {
    if
    :: atomic { latest[me] == 0 -> latest[me] = strand }
    :: atomic { latest[me] != 0 -> spare = latest[me]; latest[me] = strand }; keep_spare()
    fi;
    if
    :: stuck[me] -> atomic { wake_one() }
    :: else
    fi
}

/* Under the mutex. The order of the strands is not modelled. */
inline take_over(from) {
    if
    :: latest[from] != 0 -> woken ! latest[from]; latest[from] = 0
    :: else
    fi;
    do
    :: len(ring[from]) != 0 -> ring[from] ? chosen; woken ! chosen; chosen = 0
    :: else -> break
    od
}

/* Picking. A take that succeeds leaves its strand in `ready`. */

#define TAKE_FROM_QUEUE(queue) len(queue) != 0 -> queue ? ready
#define TAKE_FROM_SLOT(slot) slot != 0 -> ready = slot; slot = 0

/* Half of a ring is never more than one strand here. */
inline steal() {
    if
    :: atomic { TAKE_FROM_QUEUE(ring[1 - me]); goto found_elsewhere }
    :: else
    fi;
    if
    :: running[1 - me] ->
        if
        :: atomic { !stuck[1 - me] -> goto nothing_to_steal }
        :: else
        fi
    :: else
    fi;
    if
    :: atomic { TAKE_FROM_SLOT(latest[1 - me]); goto found_elsewhere }
    :: else
    fi
}

inline find_elsewhere() {
    if
    :: atomic { len(woken) == 1 -> woken ? ready; goto found_elsewhere }
    :: atomic { len(woken) == 2 -> woken ? ready; woken ? spare };
        keep_spare();
        goto found_elsewhere
    :: else
    fi;
    steal();

nothing_to_steal:
    if
    :: atomic { TAKE_FROM_SLOT(yielded) }
    :: atomic { yielded == 0 -> out_of_work = true; goto slice_ends }
    fi;

found_elsewhere:
    has_shared_work(flag);
    if
    :: atomic { flag || len(ring[me]) != 0 -> flag = false }; atomic { wake_one() }
    :: else
    fi
}

inline pick() {
    if
    :: atomic { TAKE_FROM_QUEUE(woken); goto picked }
    :: atomic { TAKE_FROM_SLOT(latest[me]); goto picked }
    :: atomic { latest[me] != 0 -> spare = latest[me]; latest[me] = 0 };
        keep_spare() /* The streak is over. */
    :: latest[me] == 0
    fi;
    if
    :: atomic { TAKE_FROM_SLOT(yielded); goto picked }
    :: atomic { TAKE_FROM_QUEUE(ring[me]); goto picked }
    :: len(ring[me]) == 0
    fi;
    find_elsewhere()
}

/* Running */

inline run_turn() {
    if
    :: ready == PARENT ->
        if
        :: load_is_local -> schedule_from_worker(CHILD_1); schedule_from_worker(CHILD_2)
        :: else
        fi;
        if
        :: has_blocked = true; (finished | BIT(PARENT)) == ALL_STRANDS
        :: limit == 1
        fi
    :: else
    fi;

    atomic {
        assert((finished & BIT(ready)) == 0);
        if
        :: ready == OTHER && !has_yielded -> has_yielded = true; yielded = ready
        :: finished = finished | BIT(ready)
        fi;
        ready = 0;
        fruitless_samples = 0
    }
}

inline begin_slice() {
    atomic {
        on_context[me] ->
        on_context[me] = false;
        running_count++;
        waking = waking && !is_new[me];
        is_new[me] = false;
        flag = reported_quiet;
        reported_quiet = false;
        arms_owed = arms_owed + flag
    };
    slice_over[me] = false;
    running[me] = true;
    if
    :: atomic { flag -> armed = true; arms_owed--; flag = false }
    :: else
    fi
}

inline end_slice() {
    running[me] = false;
    stuck[me] = false;
    atomic {
        running_count--;
        if
        :: is_narrow && running_count != 0 -> take_over(me); active_count--; is_active[me] = false
        :: (!is_narrow || running_count == 0) && (!out_of_work || len(woken) != 0 || yielded != 0) ->
            on_context[me] = true
        :: else ->
            if
            :: visitors_are_frequent && !waking ->
                waking = true;
                is_new[me] = true;
                on_context[me] = true
            :: else ->
                assert(latest[me] == 0 && len(ring[me]) == 0);
                active_count--;
                is_active[me] = false
            fi;
            visitors_are_frequent = false
        fi;
        out_of_work = false
    }
}

proctype worker(byte me) {
    byte ready, spare;
    byte chosen;
    bool flag, out_of_work;

end_idle:
    do
    :: begin_slice();
        do
        :: pick();
picked:
            run_turn();
            /* A slice ends when it is over, but also after a number of turns. */
            if
            :: skip
            :: break
            fi
        od;
slice_ends:
        end_slice()
    od
}

/* The monitor */

inline sample_worker(each) {
    if
    :: atomic { running[each] -> any_running = true };
        atomic { is_stuck = slice_over[each]; slice_over[each] = true }
    :: else
    fi;
    atomic {
        stuck[each] = is_stuck;
        if
        :: is_stuck && has_blocked && limit < WORKERS -> stuck_samples[each]++
        :: else -> stuck_samples[each] = 0
        fi
    };
    work_waits = work_waits || len(ring[each]) != 0;
    atomic { work_waits = work_waits || (is_stuck && latest[each] != 0) };
    if
    :: atomic { is_stuck && !patient -> take_over(each); wake_one(); is_stuck = false }
    :: is_stuck = false
    fi
}

proctype monitor() {
    byte chosen;
    bool patient, any_running, work_waits, is_stuck;

end_resting:
    do
    :: atomic { armed && !patient -> patient = true }
    :: atomic {
            armed && (!patient || timeout) ->
            armed = false;
            ringing = true;
            if
            :: patient && finished != ALL_STRANDS -> fruitless_samples++
            :: else
            fi;
            assert(fruitless_samples <= MOST_FRUITLESS_SAMPLES)
        };

        has_shared_work(work_waits);
        sample_worker(0);
        sample_worker(1);
        limit = (stuck_samples[0] == SAMPLES_UNTIL_BLOCKED -> WORKERS : limit);
        /* Only workers that are making steps are narrowed. */
        if
        :: atomic { !patient && any_running -> is_narrow = true }
        :: is_narrow = false
        fi;
        if
        :: atomic { work_waits -> work_waits = false; wake_one() }
        :: else
        fi;

        /* It asks to rest only after several quiet samples. */
        if
        :: atomic { !any_running -> reported_quiet = running_count == 0; ringing = !reported_quiet }
        :: atomic { any_running || !patient -> any_running = false }
        fi;
        if
        :: atomic { ringing -> armed = true; ringing = false }
        :: else
        fi
    od
}

proctype outsider() {
    byte chosen;

    schedule_from_outside(PARENT);
    if
    :: !load_is_local -> schedule_from_outside(OTHER)
    :: else
    fi
}

init {
    atomic {
        if
        :: limit = 1
        :: limit = WORKERS
        fi;
        if
        :: load_is_local = true; finished = BIT(OTHER)
        :: finished = BIT(CHILD_1) | BIT(CHILD_2)
        fi;
        run worker(0);
        run worker(1);
        run monitor();
        run outsider()
    };

    if
    :: atomic {
            running_count != 0 && !armed && !ringing && arms_owed == 0 ->
            assert(false) /* The monitor rests while a worker runs. */
        }
    :: atomic {
            (len(woken) != 0 || yielded != 0) && active_count == 0 ->
            assert(false) /* A wake-up was lost, even if the monitor might make up for it. */
        }
    :: atomic {
            timeout && !armed ->
            assert(finished == ALL_STRANDS && active_count == 0 && !waking && reported_quiet)
        }
    fi
}
