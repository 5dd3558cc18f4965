#include "custom_containers.hpp"

#include <isolates/serialization/immutable.hpp>
#include <isolates/serialization/sendable.hpp>
#include <isolates/serialization/shared.hpp>

#include <boost/circular_buffer.hpp>
#include <boost/system/error_code.hpp>
#include <boost/system/result.hpp>
#include <doctest/doctest.h>

#include <any>
#include <bitset>
#include <chrono>
#include <complex>
#include <deque>
#include <exception>
#include <filesystem>
#include <forward_list>
#include <functional>
#include <list>
#include <map>
#include <memory_resource>
#include <queue>
#include <ranges>
#include <set>
#include <span>
#include <stack>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <valarray>
#include <vector>

namespace sendable_test {

namespace iso = isolates;
using iso::detail::sending::refusal;

class opaque {
public:
    explicit opaque(int value) : value_(value) {}
    int value() const { return value_; }

private:
    int value_;
};

struct vouched : opaque {
    explicit vouched(int number) : opaque(number) {}
};

template <class T>
struct vouched_family {
    T* pointer;
};

struct forbidden {
    int value;  // Not empty: see the limit for libc++ in docs/sending.md.
};
struct bound {};
struct never_defined;

template <class T>
class wrapper {
    T* hidden_;
};

}  // namespace sendable_test

template <>
struct isolates::is_sendable<sendable_test::vouched> : std::true_type {};

template <class T>
struct isolates::is_sendable<sendable_test::vouched_family<T>> : std::true_type {};

template <>
struct isolates::is_sendable<sendable_test::forbidden> : std::false_type {};

template <>
inline constexpr bool isolates::detail::is_isolate_bound<sendable_test::bound> = true;

template <class T>
struct isolates::detail::sendable_parts<sendable_test::wrapper<T>> {
    using type = std::tuple<T>;
};

namespace sendable_test {

template <class T>
struct holder {
    int before;
    T field;
    std::string after;
};

template <class T>
constexpr refusal why = iso::detail::sending::refusal_of<T, iso::detail::sending::usage::sent>;

/// Checks `T` alone, as a field, and deep inside other types.
template <class T, refusal Why>
constexpr bool gives() {
    static_assert(iso::sendable<T> == (Why == refusal::none));
    static_assert(why<T> == Why);
    static_assert(why<holder<T>> == Why);
    static_assert(why<holder<std::optional<T>>> == Why);
    static_assert(why<holder<std::vector<holder<T>>>> == Why);
    return true;
}

template <refusal Why, class... Ts>
constexpr bool refused = (gives<Ts, Why>() && ...);

template <class... Ts>
constexpr bool accepted = refused<refusal::none, Ts...>;

// Standard and Boost types.

enum class colour { red };

static_assert(accepted<int, bool, double, colour, std::byte, std::nullptr_t, void (*)(int*)>);
static_assert(accepted<std::string, std::u32string, std::vector<bool>, std::deque<int>,
                       std::list<int>, std::forward_list<int>, std::valarray<int>>);
static_assert(accepted<std::map<int, std::string>, std::multiset<int>,
                       std::unordered_map<std::string, int>, std::unordered_set<int>>);
static_assert(accepted<std::stack<int>, std::queue<int>, std::priority_queue<int>>);
static_assert(accepted<std::array<int, 100000>, std::pair<int, std::string>, std::tuple<>,
                       std::tuple<int>, std::optional<int>, std::variant<std::monostate, int>>);
static_assert(accepted<std::bitset<9>, std::complex<double>, std::unique_ptr<int>,
                       std::unique_ptr<int[]>, std::filesystem::path>);
static_assert(accepted<std::chrono::seconds, std::chrono::steady_clock::time_point,
                       std::chrono::year_month_day, std::chrono::hh_mm_ss<std::chrono::seconds>>);
static_assert(accepted<std::error_code, std::error_condition, boost::system::error_code,
                       boost::system::result<int>, boost::system::result<void>>);

struct interface {
    virtual ~interface() = default;
    virtual int answer() const = 0;
};

static_assert(refused<refusal::pointer, int*, void const*, std::array<int*, 2>, std::tuple<int*>,
                      std::variant<int, int*>, std::map<int, int*>, std::stack<int*>,
                      std::unique_ptr<int*>, boost::system::result<int*>>);
static_assert(refused<refusal::c_string, char const*, wchar_t*>);
static_assert(why<decltype("text")> == refusal::c_string);
static_assert(refused<refusal::reference, std::reference_wrapper<int>, std::tuple<int&>,
                      std::reference_wrapper<int const>>);
static_assert(refused<refusal::view, std::string_view, std::span<int>, std::list<int>::iterator,
                      std::initializer_list<int>, std::ranges::subrange<int*>>);
static_assert(refused<refusal::shared_pointer, std::shared_ptr<int const>, std::weak_ptr<int>>);
static_assert(refused<refusal::stateful_callable, std::function<void()>,
                      std::set<int, std::function<bool(int, int)>>>);
static_assert(refused<refusal::polymorphic_pointee, std::unique_ptr<interface>>);
static_assert(refused<refusal::custom_deleter, std::unique_ptr<int, void (*)(int*)>>);
static_assert(refused<refusal::custom_allocator, std::pmr::string, std::pmr::vector<int>>);
static_assert(refused<refusal::private_state, opaque, std::any, std::exception_ptr>);
static_assert(why<std::unique_ptr<never_defined>> == refusal::incomplete);

// Types that only look like those.

using custom::bare;
using custom::extended;

template <class... Ts>
constexpr bool none_is_sendable = (!iso::sendable<holder<Ts>> && ...);

template <class Base>
struct with_pointer : Base {
    with_pointer() = default;
    int* pointer = nullptr;
};

template <class Rep>
struct pointing_duration : std::chrono::duration<Rep> {
    pointing_duration() = default;
    int* pointer = nullptr;
};

template <class T>
struct pointing_complex : std::complex<T> {
    pointing_complex() = default;
    int* pointer = nullptr;
};

struct own_code : std::error_code {
    using std::error_code::error_code;
};

static_assert(refused<refusal::private_state, extended<std::vector, int*>, pointing_duration<long>,
                      with_pointer<std::error_code>, with_pointer<boost::system::error_code>>);
static_assert(none_is_sendable<extended<std::list, int*>, pointing_complex<double>,
                               with_pointer<std::chrono::hh_mm_ss<std::chrono::seconds>>,
                               custom::numbered_queue<int>, custom::newest<int>>);
static_assert(accepted<bare<int>, own_code, custom::vouched<int>, boost::circular_buffer<int>>);
static_assert(refused<refusal::pointer, bare<int*>, custom::vouched<int*>>);

// Lambdas.

inline auto capturing(int value) {
    return [value](auto other) { return value + other; };
}

inline constexpr auto captureless = [] {};

static_assert(accepted<std::remove_const_t<decltype(captureless)>>);
static_assert(refused<refusal::stateful_callable, decltype(capturing(1))>);

// Hooks.

static_assert(accepted<vouched, vouched_family<int>, wrapper<int>>);
static_assert(accepted<iso::immutable<never_defined>, iso::shared<never_defined>>);
static_assert(refused<refusal::forbidden, forbidden, std::tuple<forbidden>>);
static_assert(refused<refusal::isolate_bound, bound>);
static_assert(refused<refusal::pointer, wrapper<int*>>);

// Aggregates.

struct empty {};

template <class T>
struct derived : empty, holder<T> {
    unsigned flag : 1;
    int initialized = 3;
};

template <class T>
struct with_arrays {
    char name[256];
    std::string grid[2][2];
    T last[2];
};

struct sixty_four_fields {
    int a0, a1, a2, a3, a4, a5, a6, a7, b0, b1, b2, b3, b4, b5, b6, b7;
    int c0, c1, c2, c3, c4, c5, c6, c7, d0, d1, d2, d3, d4, d5, d6, d7;
    int e0, e1, e2, e3, e4, e5, e6, e7, f0, f1, f2, f3, f4, f5, f6, f7;
    int g0, g1, g2, g3, g4, g5, g6, g7, h0, h1, h2, h3, h4, h5, h6;
    vouched without_default;
};

template <std::size_t Size>
struct bytes {
    char data[Size];
};

static_assert(accepted<empty, derived<int>, with_arrays<int>, sixty_four_fields>);
static_assert(accepted<holder<int const>, holder<std::string const>, bytes<1024>>);
static_assert(refused<refusal::pointer, derived<int*>, with_arrays<int*>, holder<int* const>>);
static_assert(why<bytes<1025>> == refusal::uncountable_fields);

inline int global = 0;

struct initialized_reference {
    int first;
    int& second = global;
};

static_assert(refused<refusal::reference, holder<int&>, holder<int const&>,
                      holder<std::string const&>, initialized_reference>);
static_assert(!iso::sendable<int&> && !iso::sendable<holder<int&&>>);
static_assert(!iso::sendable<holder<std::string&&>>);

union either {
    int number;
    int* pointer;
};

struct takes_anything {
    takes_anything() = default;

    template <class T>
    takes_anything(T&&) {}  // NOLINT(bugprone-forwarding-reference-overload): that is its purpose.

    void* pointer = nullptr;
};

struct copies_anything {
    copies_anything() = default;

    template <class T>
    copies_anything(T) {}

    void* pointer = nullptr;
};

static_assert(refused<refusal::private_state, either, takes_anything>);
static_assert(!iso::sendable<holder<copies_anything>>);

namespace {

struct internal {
    std::optional<std::variant<int, std::string>> choice;
    std::variant<int> only;
};

}  // namespace

static_assert(accepted<internal>);

// Recursion.

template <class T>
struct tree {
    std::vector<tree> children;
    std::unique_ptr<tree> sibling;
    T value;
};

template <class T>
struct folder;

template <class T>
struct entry {
    std::variant<int, std::unique_ptr<folder<T>>> content;
};

template <class T>
struct folder {
    std::map<std::string, entry<T>> entries;
    T owner;
};

static_assert(accepted<tree<int>, entry<int>, folder<int>>);
static_assert(refused<refusal::pointer, tree<int*>, entry<int*>, folder<int*>>);

TEST_SUITE("sendable") {
    TEST_CASE("copies of an immutable read one value, which outlives the original") {
        auto original = iso::make_immutable<std::string>(3u, 'x');
        auto const copy = original;
        CHECK(&*copy == &*original);

        original = {};
        CHECK_FALSE(original);
        CHECK(*copy == "xxx");
        CHECK(copy->size() == 3);
        static_assert(std::is_same_v<decltype(*original), std::string const&>);
    }

    TEST_CASE("an immutable does not see changes to what it was made from") {
        std::vector<int> source{1, 2};
        auto const frozen = iso::make_immutable<std::vector<int>>(source);
        source[0] = 9;
        CHECK(frozen->front() == 1);
    }

    TEST_CASE("an immutable holds aggregates and pointers to const") {
        using record = sendable_test::holder<std::unique_ptr<int const>>;
        auto const frozen = iso::make_immutable<record>(1, std::make_unique<int>(2), "three");
        CHECK(*frozen->field == 2);
    }

    TEST_CASE("a shared handle owns the object that it was given") {
        auto object = std::make_shared<int>(1);
        std::weak_ptr<int> const watcher = object;

        auto handle = iso::share(std::move(object));
        auto copy = handle;
        *copy = 2;
        CHECK(*handle == 2);

        handle = {};
        CHECK_FALSE(watcher.expired());
        copy = {};
        CHECK(watcher.expired());
    }

    TEST_CASE("a shared handle converts to one of a base class") {
        struct implementation : sendable_test::interface {
            int answer() const override { return 42; }
        };

        iso::shared<sendable_test::interface> base = iso::share(std::make_shared<implementation>());
        CHECK(base->answer() == 42);
    }

    TEST_CASE("handles are empty by default and from a null pointer") {
        CHECK_FALSE(iso::immutable<int>{});
        CHECK_FALSE(iso::shared<int>{});
        CHECK_FALSE(iso::share(std::shared_ptr<int>{}));
    }
}

}  // namespace sendable_test
