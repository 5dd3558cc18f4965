%% Peer benchmarks for Erlang/OTP. ../bench.hpp describes the workloads.
%%
%%   erlc peer_bench.erl
%%   erl -noshell +S T:T +P 4194304 -run peer_bench main WORKLOAD T [SCALE]
%%
%% T is the number of schedulers. The remote workloads start two further nodes,
%% which talk over 127.0.0.1 only and need no epmd.
-module(peer_bench).
-behaviour(gen_server).
-export([main/1, remote/3, start_fragile/1, init/1, handle_call/3, handle_cast/2]).

-define(RING, 1000).
-define(SENDERS, 100).
-define(BIG, 120).
-define(TIMER_ACTORS, 1000).
-define(TRIALS, 3).
-define(RESTARTS, 500). % For each supervisor; ../workloads/flow.cpp says why.

main([Workload, Threads]) ->
    main([Workload, Threads, "1"]);
main([Workload, Threads, Scale]) ->
    T = list_to_integer(Threads),
    T = erlang:system_info(schedulers_online),
    S = try list_to_float(Scale) catch error:badarg -> list_to_integer(Scale) end,
    case run(list_to_atom(Workload), fun(X) -> max(1, round(X * S)) end) of
        {Ops, Sum, {Seconds, Sum, Extra}} ->
            io:format("{\"peer\":\"erlang\",\"workload\":\"~s\",\"threads\":~b,\"ops\":~b,"
                      "\"seconds\":~.6f,\"ns_per_op\":~.1f,\"checksum\":~b~s}~n",
                      [Workload, T, Ops, Seconds, 1.0e9 * Seconds / Ops, Sum,
                       [io_lib:format(",\"~s\":~.3f", [K, V]) || {K, V} <- Extra]]),
            halt(0);
        {_, Expected, {_, Sum, _}} ->
            io:format(standard_error, "checksum ~b, expected ~b~n", [Sum, Expected]),
            halt(1)
    end.

%% Each clause returns {Ops, ExpectedChecksum, {Seconds, Checksum, ExtraFields}}.
run(pingpong, Scaled) ->
    N = Scaled(1000000),
    Server = spawn(fun echo/0),
    {2 * N, triangle(N), timed(fun() -> ping(Server, 0, N, 0) end)};
run(ring, Scaled) ->
    N = Scaled(2000000),
    Main = self(),
    [First | Rest] = Ring =
        [spawn(fun() -> receive {next, Next} -> Main ! {done, 0}, ring(Main, I, Next, N) end end)
         || I <- lists:seq(0, ?RING - 1)],
    [P ! {next, Next} || {P, Next} <- lists:zip(Ring, Rest ++ [First])],
    collect(?RING),
    {N, N + (N - 1) rem ?RING, timed(fun() -> First ! 1, collect(1) end)};
run(fanin, Scaled) ->
    N = Scaled(50000),
    Main = self(),
    Receiver = spawn_opt(fun() -> Main ! {done, sum(?SENDERS * N, 0)} end,
                         [{message_queue_data, off_heap}]),
    Senders = group(?SENDERS, fun(_, _) -> burst(Receiver, 1, N) end),
    {?SENDERS * N, ?SENDERS * triangle(N), timed(fun() -> go(Senders, none), collect(1) end)};
run(big, Scaled) ->
    N = Scaled(10000),
    Main = self(),
    Pids = group(?BIG, fun(I, Peers) -> big_ping(Main, Peers, I, I + 1, N, 0) end),
    Expected = lists:sum([big_expected(I, I + 1, N, 0) || I <- lists:seq(0, ?BIG - 1)]),
    {2 * ?BIG * N, Expected, timed(fun() -> go(Pids, list_to_tuple(Pids)), collect(?BIG) end)};
run(skynet, Scaled) ->
    small_heaps(),
    N = round(math:pow(10, max(1, round(math:log10(Scaled(1000000)))))),
    Main = self(),
    {(10 * N - 1) div 9, triangle(N - 1),
     timed(fun() -> spawn(fun() -> skynet(Main, 0, N) end), sum(1, 0) end)};
run(ask, Scaled) ->
    N = Scaled(500000),
    {ok, Server} = gen_server:start(?MODULE, [], []),
    {N, triangle(N), timed(fun() -> ask(Server, 0, N, 0) end)};
run(timers, Scaled) ->
    N = Scaled(1000),
    Main = self(),
    Pids = group(?TIMER_ACTORS, fun(I, _) -> arm(I, 0, N), Main ! {done, sum(N, 0)} end),
    Expected = lists:sum([lists:sum([delay(I, K) || K <- lists:seq(0, N - 1)])
                          || I <- lists:seq(0, ?TIMER_ACTORS - 1)]),
    {?TIMER_ACTORS * N, Expected, timed(fun() -> go(Pids, none), collect(?TIMER_ACTORS) end)};
run(idle, Scaled) ->
    small_heaps(),
    N = Scaled(1000000),
    Before = rss(),
    {Seconds, Pids, _} = timed(fun() -> spawn_idle(N, []) end),
    Bytes = (rss() - Before) / N,
    go(Pids, none),
    {N, N, {Seconds, collect(N), [{bytes_per_actor, Bytes}]}};
run(control, Scaled) ->
    Times = lists:sort([kill_trial(Scaled(1000000)) || _ <- lists:seq(1, ?TRIALS)]),
    Median = lists:nth(?TRIALS div 2 + 1, Times),
    {1, ?TRIALS, {Median, length(Times), [{median_us, 1.0e6 * Median}]}};
run(restart, Scaled) ->
    N = Scaled(200),
    logger:set_primary_config(level, none),
    {N * ?RESTARTS, N * triangle(?RESTARTS),
     timed(fun() -> lists:sum([restart_round() || _ <- lists:seq(1, N)]) end)};
run(remote_pingpong, Scaled) ->
    N = Scaled(20000),
    {2 * N, triangle(N), on_two_nodes(pingpong, N)};
run(remote_stream, Scaled) ->
    N = Scaled(1000000),
    {N, triangle(N) + 32 * N, on_two_nodes(stream, N)}.

%% Helpers.

triangle(N) -> N * (N + 1) div 2.

%% For very many processes: 38 words of initial heap instead of 233.
small_heaps() -> erlang:system_flag(min_heap_size, 38).

timed(Fun) ->
    garbage_collect(),
    Cpu0 = cpu(),
    {Micros, Result} = timer:tc(Fun),
    Cpu1 = cpu(),
    {Micros / 1.0e6, Result, [{cpu_seconds, Cpu1 - Cpu0}]}.

%% Starts Count processes, each of which calls Fun(Index, Arg) after go/2.
group(Count, Fun) ->
    Main = self(),
    Pids = [spawn(fun() -> Main ! {done, 0}, receive {go, Arg} -> Fun(I, Arg) end end)
            || I <- lists:seq(0, Count - 1)],
    collect(Count),
    Pids.

go(Pids, Arg) -> lists:foreach(fun(P) -> P ! {go, Arg} end, Pids).

collect(Count) -> collect(Count, 0).
collect(0, Sum) -> Sum;
collect(Count, Sum) -> receive {done, X} -> collect(Count - 1, Sum + X) end.

sum(0, Sum) -> Sum;
sum(Count, Sum) -> receive X when is_integer(X) -> sum(Count - 1, Sum + X) end.

%% User plus system seconds; statistics(runtime) leaves out the latter.
cpu() ->
    {ok, Stat} = file:read_file("/proc/self/stat"),
    [_, Fields] = string:split(Stat, ") ", trailing),
    [User, System | _] = lists:nthtail(11, string:lexemes(Fields, " ")),
    (binary_to_integer(User) + binary_to_integer(System)) / 100.

rss() ->
    {ok, Status} = file:read_file("/proc/self/status"),
    {match, [Kb]} = re:run(Status, "VmRSS:\\s*(\\d+)", [{capture, all_but_first, list}]),
    1024 * list_to_integer(Kb).

%% Workloads.

echo() -> receive {From, X} -> From ! X + 1, echo() end.

ping(_, N, N, Sum) -> Sum;
ping(Server, X, N, Sum) ->
    Server ! {self(), X},
    receive Y when is_integer(Y) -> ping(Server, Y, N, Sum + Y) end.

ring(Main, Index, Next, N) ->
    receive
        N -> Main ! {done, N + Index};
        Hop -> Next ! Hop + 1, ring(Main, Index, Next, N)
    end.

burst(_, I, N) when I > N -> ok;
burst(To, I, N) -> To ! I, burst(To, I + 1, N).

lcg(State) -> (State * 1664525 + 1013904223) band 16#ffffffff.
pick(Index, State) -> (Index + 1 + (State bsr 16) rem (?BIG - 1)) rem ?BIG.

big_expected(_, _, 0, Sum) -> Sum;
big_expected(I, State, Left, Sum) ->
    Next = lcg(State),
    big_expected(I, Next, Left - 1, Sum + pick(I, Next)).

%% A ping is the sender's pid and its pong the responder's index.
big_ping(Main, Peers, I, State, 0, Sum) ->
    Main ! {done, Sum},
    big_wait(Main, Peers, I, State, 0, Sum);
big_ping(Main, Peers, I, State, Left, Sum) ->
    Next = lcg(State),
    element(pick(I, Next) + 1, Peers) ! self(),
    big_wait(Main, Peers, I, Next, Left, Sum).

big_wait(Main, Peers, I, State, Left, Sum) ->
    receive
        From when is_pid(From) -> From ! I, big_wait(Main, Peers, I, State, Left, Sum);
        Responder -> big_ping(Main, Peers, I, State, Left - 1, Sum + Responder)
    end.

skynet(Parent, First, 1) -> Parent ! First;
skynet(Parent, First, Size) ->
    skynet_children(self(), First, Size div 10, 10),
    Parent ! sum(10, 0).

skynet_children(_, _, _, 0) -> ok;
skynet_children(Self, First, Size, Left) ->
    spawn(fun() -> skynet(Self, First, Size) end),
    skynet_children(Self, First + Size, Size, Left - 1).

ask(_, N, N, Sum) -> Sum;
ask(Server, X, N, Sum) ->
    Y = gen_server:call(Server, X, 5000),
    ask(Server, Y, N, Sum + Y).

restart_round() ->
    {ok, Supervisor} = supervisor:start_link(?MODULE, {supervisor, self()}),
    First = receive {up, Pid} -> Pid end,
    1 = gen_server:call(First, 0, 5000),
    Sum = crash(First, 0, ?RESTARTS, 0),
    ok = gen_server:stop(Supervisor),
    Sum.

%% A call to the old pid would fail, so each incarnation announces itself: no polling.
crash(_, N, N, Sum) -> Sum;
crash(Server, X, N, Sum) ->
    gen_server:cast(Server, crash),
    Next = receive {up, Pid} -> Pid end,
    crash(Next, X + 1, N, Sum + gen_server:call(Next, X, 5000)).

start_fragile(Client) -> gen_server:start_link(?MODULE, {fragile, Client}, []).

%% The server of ask, and the supervisor and the server of restart.
init([]) ->
    {ok, none};
init({supervisor, Client}) ->
    Child = #{id => fragile, start => {?MODULE, start_fragile, [Client]}},
    {ok, {#{intensity => ?RESTARTS, period => 5}, [Child]}};
init({fragile, Client}) ->
    Client ! {up, self()},
    {ok, 0}.

handle_call(X, _From, none) -> {reply, X + 1, none};
handle_call(X, _From, Answers) -> {reply, X + Answers + 1, Answers + 1}.

handle_cast(crash, _) -> error(crash).

delay(Index, K) -> 1 + (Index + 7 * K) rem 50.

arm(_, N, N) -> ok;
arm(Index, K, N) ->
    Ms = delay(Index, K),
    erlang:send_after(Ms, self(), Ms),
    arm(Index, K + 1, N).

%% Plain waiting processes, not hibernated.
spawn_idle(0, Pids) -> Pids;
spawn_idle(Left, Pids) ->
    Main = self(),
    Batch = min(Left, 1000),
    spawn_idle(Left - Batch, group(Batch, fun(_, _) -> Main ! {done, 1} end) ++ Pids).

kill_trial(N) ->
    Main = self(),
    {Pid, Ref} = spawn_opt(fun() -> busy(Main, min(N, 1000)) end,
                           [monitor, {message_queue_data, off_heap}]),
    erlang:suspend_process(Pid),
    burst(Pid, 1, N),
    erlang:resume_process(Pid),
    collect(1),
    Asked = erlang:monotonic_time(nanosecond),
    exit(Pid, kill),
    receive {'DOWN', Ref, process, Pid, killed} -> ok end,
    Seconds = (erlang:monotonic_time(nanosecond) - Asked) / 1.0e9,
    timer:sleep(100), % Let any clean-up finish before the next trial.
    Seconds.

%% Takes a microsecond per message, and reports once it is under way.
busy(Main, Countdown) ->
    receive _ -> spin(os:perf_counter(nanosecond) + 1000) end,
    Countdown =:= 1 andalso (Main ! {done, 0}),
    busy(Main, Countdown - 1).

spin(Until) -> os:perf_counter(nanosecond) >= Until orelse spin(Until).

on_two_nodes(Kind, N) ->
    {ok, Probe} = gen_tcp:listen(0, [{ip, {127, 0, 0, 1}}]),
    {ok, Port} = inet:port(Probe),
    ok = gen_tcp:close(Probe),
    T = integer_to_list(erlang:system_info(schedulers_online)),
    Cookie = "c" ++ integer_to_list(rand:uniform(1 bsl 120), 36),
    Start = fun(Name, Extra) ->
        Args = ["+S", T ++ ":" ++ T, "+zdbbl", "32768", "-setcookie", Cookie,
                "-start_epmd", "false", "-erl_epmd_port", integer_to_list(Port),
                "-kernel", "inet_dist_use_interface", "{127,0,0,1}",
                "-pa", filename:dirname(code:which(?MODULE)) | Extra],
        {ok, Peer, Node} = peer:start_link(#{name => Name, host => "127.0.0.1", longnames => true,
                                             connection => standard_io, args => Args}),
        {Peer, Node}
    end,
    {Server, ServerNode} = Start(server, []),
    %% delay_send gathers many messages into one write, which suits a stream.
    Batching = case Kind of
        stream -> ["-kernel", "inet_dist_connect_options", "[{delay_send,true}]"];
        pingpong -> []
    end,
    {Client, _} = Start(client, ["-dist_listen", "false" | Batching]),
    Result = peer:call(Client, ?MODULE, remote, [Kind, ServerNode, N], 120000),
    peer:stop(Client),
    peer:stop(Server),
    Result.

%% Runs on the client node.
remote(pingpong, Node, N) ->
    Server = spawn(Node, fun echo/0),
    1 = ping(Server, 0, 1, 0),
    timed(fun() -> ping(Server, 0, N, 0) end);
remote(stream, Node, N) ->
    Main = self(),
    Sink = spawn_opt(Node, fun() -> Main ! {done, 0}, sink(0) end,
                     [{message_queue_data, off_heap}]),
    collect(1),
    timed(fun() -> stream(Sink, 1, N, binary:copy(<<"x">>, 32)), collect(1) end).

stream(Sink, I, N, _) when I > N -> Sink ! self();
stream(Sink, I, N, Text) -> Sink ! {I, Text}, stream(Sink, I + 1, N, Text).

sink(Sum) ->
    receive
        {X, Text} -> sink(Sum + X + byte_size(Text));
        From -> From ! {done, Sum}
    end.
