// Declares the common classes, for a header that only names them: in a function's declaration, or
// behind a reference or a pointer. It includes nothing.
#pragma once

// NOLINTBEGIN(bugprone-forward-declaration-namespace): Boost has some of these names too.
namespace isolates {

template <class... Ms>
struct messages;

template <class... Ss>
struct states;

template <class A>
class actor_ref;

template <class... Ms>
class send_port;

template <class... Ms>
class receive_port;

template <class... Ms>
class raw_receive_port;

template <class M>
class request;

template <class... Ms>
class broadcast;

template <class M>
class topics;

template <class T>
class context_key;

template <class A>
class entities;

template <class A>
class entity;

template <class T>
class immutable;

template <class T>
class shared;

template <class Socket>
class transferred;

template <class T>
class stream;

template <class Void>
class basic_supervisor;

using supervisor = basic_supervisor<void>;

class capability;
class circuit_breaker;
class context_values;
class control_port;
class duration;
class group;
class isolate;
class isolate_executor;
class request_id;
class runner;
class runtime;
class subscription;
class task;
class timer;
class transferable_bytes;
class value;
class zone;

class cluster;
class link;
class node;

struct close_notice;
struct error_notice;
struct exit_notice;
struct link_notice;
struct member_notice;
struct node_options;
struct request_options;
struct restart_notice;
struct runtime_options;
struct shutdown_report;
struct spawn_options;
struct supervisor_options;

}  // namespace isolates
// NOLINTEND(bugprone-forward-declaration-namespace)
