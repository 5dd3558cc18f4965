// How a cluster, or anything else, decides where the keys of a set of entities are hosted.
#pragma once

#include <isolates/scheduler/time.hpp>

#include <any>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace isolates {

/// Where a key is hosted.
struct entity_location {
    enum class kind {
        here,
        elsewhere,  ///< Its mail is passed on to `router`.
        undecided,  ///< Its mail waits until `entity_host::refresh`.

        /// The same, but the mail that has reached it by a refresh is handled here. So a host can
        /// finish what others have sent it, before they send the rest to the next host.
        departing,
    };

    kind where = kind::here;
    std::any router{};  ///< Holds a port of the type that `entities<A>::router` gives.
};

/// A set of entities, as its placement sees it. Any thread may use it, also after the set has
/// ended.
class entity_host {
public:
    virtual ~entity_host() = default;

    virtual std::string const& name() const noexcept = 0;

    /// Whether the set has a store that no other process can share.
    virtual bool has_exclusive_store() const noexcept = 0;

    /// Holds the set's `entities<A>::router()`.
    virtual std::any const& router() const noexcept = 0;

    /// What `router_binding` has made of the router. Empty if that was not defined.
    virtual std::any const& binding() const noexcept = 0;

    /// Has the entity look for tells and due reminders, if it is stored and hosted here.
    virtual void wake(std::string_view key) = 0;

    /// Locates every key again that is active or has mail waiting. Call it whenever the answers of
    /// `entity_placement::locate` have changed.
    ///
    /// Entities that no longer belong here finish the mail that has reached them, and retire: see
    /// `entity_placement::note_departure`. The store is searched for the work of keys that are new
    /// here.
    ///
    /// `done` is called once the router has passed on the mail that it had, each key has been
    /// located, and what was being sent to the former host of a key has left. That is on any
    /// thread, and perhaps inside this call. It must not throw.
    virtual void refresh(std::function<void()> done) = 0;
};

/// Chooses where the keys of one set are hosted. For stored entities that is only a matter of
/// speed, since the store refuses the commits of a copy that is out of date.
///
/// It is called on many threads at once, and must not block.
class entity_placement {
public:
    virtual ~entity_placement() = default;

    /// Asked for each message or wake-up of a key that is not active here.
    virtual entity_location locate(std::string_view key) = 0;

    /// A tell has been committed for `key`, which is not `here`. It should have `entity_host::wake`
    /// called on the key's host. If that is lost, the host's next scan finds the tell.
    virtual void wake(std::string_view key) = 0;

    /// The entity of `key` is still here, and no longer belongs here. The result is kept until it
    /// has retired, and its commits are answered.
    virtual std::shared_ptr<void> note_departure(std::string_view key) = 0;

    /// The set has begun to shut down, and its router is still open. It should hand the keys over,
    /// and call `done` once the others send nothing more. The set waits for that until `deadline`,
    /// after which no key should be undecided.
    virtual void leave(time_point deadline, std::function<void()> done) = 0;

    /// The set has ended, by a shutdown or a kill. Calls that are under way may still come.
    virtual void detach() noexcept = 0;
};

/// What `entity_options::cluster` is, and a cluster converts to.
struct entity_placer {
    /// Called once by the constructor of each set, which passes on what it throws.
    std::function<std::shared_ptr<entity_placement>(std::weak_ptr<entity_host>)> attach{};
};

/// Lets a transport do what needs the types of a set's messages, such as to look up the routers of
/// other processes. If this template is defined where the set is made, the result of its `static
/// std::any bind(Router const&)` becomes `entity_host::binding()`.
template <class Router>
struct router_binding;

}  // namespace isolates
