#include "custom_containers.hpp"

#include <isolates/actors.hpp>
#include <isolates/serialization/deep_copy.hpp>

#include <boost/circular_buffer.hpp>
#include <boost/serialization/base_object.hpp>
#include <boost/serialization/export.hpp>
#include <boost/serialization/shared_ptr.hpp>
#include <boost/serialization/split_member.hpp>
#include <boost/serialization/vector.hpp>
#include <boost/serialization/weak_ptr.hpp>
#include <doctest/doctest.h>

#include <pthread.h>

#include <array>
#include <map>
#include <queue>
#include <random>

namespace asio = boost::asio;
namespace iso = isolates;

namespace {

struct node {
    int number = 0;
    std::vector<std::weak_ptr<node>> edges;

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & number & edges;
    }
};

struct graph {
    std::vector<std::shared_ptr<node>> nodes;
};

template <class Archive>
void serialize(Archive& archive, graph& copied, unsigned) {
    archive & copied.nodes;
}

/// Private, split and versioned.
class box {
public:
    explicit box(std::shared_ptr<node> held) : content(std::move(held)) {}

    std::shared_ptr<node> content;
    unsigned loaded_version = 0;

private:
    friend boost::serialization::access;

    box() = default;

    template <class Archive>
    void save(Archive& archive, unsigned) const {
        if (!content)
            throw std::runtime_error("empty");
        archive << content;
    }

    template <class Archive>
    void load(Archive& archive, unsigned version) {
        archive >> content;
        loaded_version = version;
    }

    BOOST_SERIALIZATION_SPLIT_MEMBER()
};

struct shape {
    virtual ~shape() = default;
    virtual int corners() const = 0;

    template <class Archive>
    void serialize(Archive&, unsigned) {}
};

struct polygon final : shape {
    int corners() const override { return static_cast<int>(sides.size()); }

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive& boost::serialization::base_object<shape>(*this) & sides;
    }

    std::vector<double> sides;
};

struct unexported : shape {
    int corners() const override { return 0; }
};

struct with_handles {
    std::shared_ptr<node> content;
    std::vector<iso::send_port<int>> ports;
    iso::capability token;
    iso::isolate origin;
    std::chrono::seconds patience{};
};

struct parcel {
    std::string label;
    std::vector<box> boxes;
    std::map<std::string, std::optional<box>> named;
    std::variant<int, box> either;
    std::unique_ptr<int> move_only;
    std::vector<parcel> inner;
};

struct echo {
    using reply_type = box;
    box content;
};

struct owning {
    int kept = 0;

    template <class Archive>
    void serialize(Archive&, unsigned) {}
};

struct with_base : owning {
    int* pointer;
};

struct with_array {
    box boxes[2];
};

struct with_pointer {
    box fine;
    int* pointer;
};

struct unrelated {
    std::string serialize() const;
    int* pointer;
};

std::shared_ptr<node> make_node(int number) {
    return std::make_shared<node>(node{number, {}});
}

}  // namespace

namespace boost::serialization {

template <class Archive>
void serialize(Archive& archive, with_handles& copied, unsigned) {
    archive & copied.content & copied.ports & copied.token & copied.origin & copied.patience;
}

}  // namespace boost::serialization

BOOST_CLASS_VERSION(box, 3)
BOOST_CLASS_EXPORT(polygon)

static_assert(iso::sendable<graph> && iso::sendable<box const> && iso::sendable<parcel>);
static_assert(!iso::sendable<with_base>);
static_assert(!iso::sendable<std::shared_ptr<node>> && !iso::sendable<node*>);
static_assert(!iso::sendable<with_array> && !iso::sendable<std::queue<box>>);
static_assert(!iso::sendable<with_pointer> && !iso::sendable<unrelated>);

TEST_CASE("a deep copy of a random graph has the same edges and no common node") {
    for (unsigned seed = 0; seed < 50; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        graph original;
        for (int i = 0; i < 20; ++i)
            original.nodes.push_back(make_node(i));
        for (int i = 0; i < 40; ++i)
            original.nodes[random() % 20]->edges.push_back(original.nodes[random() % 20]);

        graph const copy = iso::deep_copy(original);

        for (std::size_t i = 0; i < 20; ++i) {
            auto const& edges = original.nodes[i]->edges;
            REQUIRE(copy.nodes[i] != original.nodes[i]);
            REQUIRE(copy.nodes[i]->edges.size() == edges.size());
            for (std::size_t k = 0; k < edges.size(); ++k) {
                auto const target = static_cast<std::size_t>(edges[k].lock()->number);
                REQUIRE(copy.nodes[i]->edges[k].lock() == copy.nodes[target]);
            }
        }
    }
}

TEST_CASE("parts share across the aggregates and containers of one message") {
    auto const shared = make_node(7);
    parcel original{"label",
                    {box(shared)},
                    {{"a", box(shared)}, {"b", {}}},
                    box(shared),
                    std::make_unique<int>(1),
                    {}};
    original.inner.push_back({"inner", {box(shared)}, {}, 2, nullptr, {}});

    parcel const copy = iso::deep_copy(std::move(original));

    auto const copied = copy.boxes.at(0).content;
    CHECK(copied != shared);
    CHECK(copied->number == 7);
    CHECK(copy.boxes[0].loaded_version == 3);
    CHECK(copy.named.at("a")->content == copied);
    CHECK(!copy.named.at("b"));
    CHECK(std::get<box>(copy.either).content == copied);
    CHECK(copy.inner.at(0).boxes.at(0).content == copied);
    CHECK(copy.label == "label");
    CHECK(*copy.move_only == 1);
}

TEST_CASE("a pointer keeps its exported class") {
    auto triangle = std::make_unique<polygon>();
    triangle->sides = {3, 4, 5};
    std::unique_ptr<shape> original = std::move(triangle);
    CHECK(iso::deep_copy(original)->corners() == 3);

    original = std::make_unique<unexported>();
    CHECK_THROWS_AS((void)iso::deep_copy(original), boost::archive::archive_exception);
}

TEST_CASE("a type that owns its content is not serialized") {
    CHECK(iso::deep_copy(owning{5}).kept == 5);
}

TEST_CASE("a shared_ptr to the message itself is refused") {
    auto const root = make_node(1);
    root->edges.push_back(root);
    CHECK_THROWS_AS((void)iso::deep_copy(*root), std::invalid_argument);
}

TEST_CASE("handles survive a send, and a copy that throws sends nothing") {
    iso::run([]() -> asio::awaitable<void> {
        iso::receive_port<with_handles, box> inbox;
        iso::receive_port<int> numbers;
        with_handles const original{make_node(1),
                                    {numbers.sender()},
                                    {},
                                    iso::this_isolate::handle(),
                                    std::chrono::seconds(3)};

        CHECK_THROWS_WITH(inbox.sender().send(box(nullptr)), "empty");
        inbox.sender().send(original);
        original.content->number = 2;

        auto const copy = std::get<with_handles>(co_await inbox.async_receive());
        CHECK(copy.content->number == 1);
        CHECK((copy.ports == original.ports));
        CHECK((copy.token == original.token));
        CHECK(copy.origin.id() == original.origin.id());
        CHECK(copy.patience.count() == 3);
    });
}

TEST_CASE("spawn arguments, requests, forwarded requests and replies are copied") {
    struct keeper {
        using messages = iso::messages<echo>;
        box operator()(echo const&) const { return kept; }
        box kept;
    };

    struct relay {
        using messages = iso::messages<echo>;
        void operator()(iso::request<echo> asked) const { next.send(std::move(asked)); }
        iso::send_port<echo> next;
    };

    iso::runtime rt{{.threads = 1}};
    box const original(make_node(1));
    auto const last = rt.spawn_actor<keeper>(original);
    auto const first = rt.spawn_actor<relay>(last.port());
    original.content->number = 2;

    box const one = first.blocking_request(echo{original});
    box const other = first.blocking_request(echo{original});
    CHECK(one.content->number == 1);
    CHECK(one.content != other.content);
}

TEST_CASE("the items of a map share nothing") {
    iso::run([]() -> asio::awaitable<void> {
        std::vector<box> const boxes(4, box(make_node(0)));
        iso::worker_pool const pool{{.size = 2}};
        auto const count = [](box const& item) { return ++item.content->number; };
        std::vector<int> const counts = co_await pool.async_map(count, boxes);
        CHECK(counts == std::vector<int>(4, 1));
    });
}

namespace {

struct chain {
    std::shared_ptr<chain> next;

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & next;
    }
};

struct plain_stop {
    int number = 0;

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & number;
    }
};

struct route {
    plain_stop* first = nullptr;

    template <class Archive>
    void serialize(Archive& archive, unsigned) {
        archive & first;
    }
};

}  // namespace

TEST_CASE("a chain that would overflow the stack is refused") {
    auto const chain_of = [](int length) {
        chain head;
        for (int i = 0; i < length; ++i) {
            head.next = std::make_shared<chain>(head);
        }
        return head;
    };
    CHECK(iso::deep_copy(chain_of(300)).next != nullptr);
    CHECK_THROWS_AS((void)iso::deep_copy(chain_of(1100)), std::length_error);
}

namespace {

/// A chain that Boost does not see, since it is a plain struct.
struct plain_chain {
    chain part;
    std::unique_ptr<plain_chain> next;
};

template <class Chain, class Make>
Chain make_chain(int length, Make make) {
    Chain head;
    for (Chain* last = &head; length != 0; --length, last = last->next.get())
        last->next = make();
    return head;
}

/// Takes it apart without recursion, and returns its length.
template <class Chain>
int dismantle(Chain head) {
    int length = 0;
    for (; head.next; ++length)
        head.next = std::exchange(head.next->next, nullptr);
    return length;
}

template <class Action>
void on_stack_of(std::size_t size, Action action) {
    auto const run = [](void* given) -> void* {
        (*static_cast<Action*>(given))();
        return nullptr;
    };
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstacksize(&attributes, size);
    pthread_t thread;
    REQUIRE(::pthread_create(&thread, &attributes, run, &action) == 0);
    ::pthread_join(thread, nullptr);
    ::pthread_attr_destroy(&attributes);
}

}  // namespace

TEST_CASE("the whole depth is copied on a small stack too, and no more") {
    auto const check = []<class Chain>(std::type_identity<Chain>, auto make) {
        auto deepest = make_chain<Chain>(1000, make);
        CHECK(dismantle(iso::deep_copy(deepest)) == 1000);
        dismantle(std::move(deepest));

        auto too_deep = make_chain<Chain>(100'000, make);
        CHECK_THROWS_AS((void)iso::deep_copy(too_deep), std::length_error);
        dismantle(std::move(too_deep));
    };
    for (std::size_t const kibibytes : {1024U, 2048U}) {
        on_stack_of(kibibytes << 10U, [&] {
            check(std::type_identity<chain>(), [] { return std::make_shared<chain>(); });
            check(std::type_identity<plain_chain>(),
                  [] { return std::make_unique<plain_chain>(); });
        });
    }
}

TEST_CASE("large arrays are copied, and don't stall the compiler") {
    struct frame {
        std::array<int, 20'000> pixels;
        std::array<chain, 5'000> parts;
        std::array<box, 2> boxes;
    };

    auto const shared = make_node(1);
    auto const original = std::make_unique<frame>(frame{{}, {}, {box(shared), box(shared)}});
    original->pixels.back() = 7;
    original->parts.back().next = std::make_shared<chain>();

    frame const copy = iso::deep_copy(*original);
    CHECK(copy.pixels.back() == 7);
    CHECK(copy.parts.back().next != nullptr);
    CHECK(copy.parts.back().next != original->parts.back().next);
    CHECK(copy.boxes[0].content != shared);
    CHECK(copy.boxes[0].content == copy.boxes[1].content);
}

// Put together from their items, these would lose a field or their capacity.
static_assert(!iso::sendable<custom::numbered_aggregate<chain>>);
static_assert(!iso::sendable<boost::circular_buffer<chain>>);

TEST_CASE("a class that looks like a container is copied by its own serialize") {
    custom::batch<chain> original(42);
    original.push_back({std::make_shared<chain>()});

    auto const copy = iso::deep_copy(original);
    CHECK(copy.id == 42);
    CHECK(copy.at(0).next != nullptr);
    CHECK(copy.at(0).next != original[0].next);
}

TEST_CASE("a pointer to a part that is moved is refused") {
    struct timetable {
        std::vector<plain_stop> stops;
        route line;
    };

    timetable message{std::vector<plain_stop>(2), {}};
    message.line.first = &message.stops[1];
    CHECK_THROWS_AS((void)iso::deep_copy(message), std::invalid_argument);
}
