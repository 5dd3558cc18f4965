/*
 * How a solo begins and ends (solo.hpp).
 *
 * Each thread adds to one counter, by a plain load and store if it is the soloist. No addition may
 * be lost. The monitor reviews at any moment, and may pick any thread.
 *
 * The protocol rests on a fence, so the store of a thread's flag is modelled as a processor makes
 * it: it waits in a buffer, and reaches the others at any later time, at an atomic instruction, or
 * when somebody fences all threads. The rest of memory is sequentially consistent.
 */

#define THREADS 3
#define UPDATES 2
#define NOBODY 255

mtype = { soloist, ensemble, audience };

mtype part[THREADS] = ensemble;
bool is_updating[THREADS]; /* As the others see it. */
bool is_buffered[THREADS];

bool stage_is_locked;
byte the_soloist = NOBODY;

byte counter, finished;

inline drain(thread) {
    is_updating[thread] = is_updating[thread] || is_buffered[thread];
    is_buffered[thread] = false
}

inline fence_all_threads() {
    for (each : 0 .. THREADS - 1) {
        atomic { drain(each) }
    }
}

inline cast_all_as_ensemble() {
    for (each : 0 .. THREADS - 1) {
        part[each] = ensemble
    }
}

inline lock_stage() {
    atomic { !stage_is_locked -> stage_is_locked = true }
}

inline end_update() {
    atomic { is_buffered[me] = false; is_updating[me] = false }
}

proctype performer(byte me) {
    byte made, found, each;
    mtype role;

    for (made : 1 .. UPDATES) {
        is_buffered[me] = true;
        role = part[me];
        if
        :: role == soloist ->
            found = counter;
            atomic { counter = found + 1; found = 0 };
            end_update()
        :: role == ensemble ->
            atomic { drain(me); counter++ };
            end_update()
        :: role == audience ->
            end_update();
            lock_stage();
            if
            :: the_soloist != NOBODY ->
                part[the_soloist] = ensemble;
                fence_all_threads();
                !is_updating[the_soloist];
                the_soloist = NOBODY;
                cast_all_as_ensemble()
            :: else
            fi;
            counter++;
            atomic { stage_is_locked = false; each = 0 }
        fi;
        role = 0
    };
    finished++
}

proctype store_buffers() {
end_drained:
    do
    :: atomic { is_buffered[0] -> drain(0) }
    :: atomic { is_buffered[1] -> drain(1) }
    :: atomic { is_buffered[2] -> drain(2) }
    od
}

proctype monitor() {
    byte candidate, each;
    bool is_clear;

end_resting:
    do
    :: atomic { !stage_is_locked && the_soloist == NOBODY && finished != THREADS ->
            stage_is_locked = true
        };
        select (candidate : 0 .. THREADS - 1);
        for (each : 0 .. THREADS - 1) {
            part[each] = (each == candidate -> part[each] : audience)
        };
        fence_all_threads();
        is_clear = true;
        for (each : 0 .. THREADS - 1) {
            is_clear = is_clear && (each == candidate || !is_updating[each])
        };
        if
        :: is_clear -> the_soloist = candidate; part[candidate] = soloist
        :: else -> cast_all_as_ensemble()
        fi;
        atomic { stage_is_locked = false; candidate = 0; each = 0; is_clear = false }
    od
}

init {
    atomic {
        run performer(0);
        run performer(1);
        run performer(2);
        run store_buffers();
        run monitor()
    };
    finished == THREADS -> assert(counter == THREADS * UPDATES)
}
