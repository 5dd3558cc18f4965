#pragma once

namespace isolates::wire {

class reader;
class writer;

/// A higher layer's state, which its codecs find through the writer or reader.
class context {
public:
    virtual ~context() = default;
};

/// Says how `T` is encoded, ahead of any built-in rule. Declare a specialization before anything
/// asks about `T`. A specialization has these members:
///
/// - `static void write(writer&, T const&)` and `static void read(reader&, T&)`. Each handles
///   exactly one value; for several, use an aggregate or `std::tie`. They refuse by throwing
///   `boost::system::system_error`.
/// - Optionally `using parts = std::tuple<Parts...>`, if `T` is encodable only when those are.
/// - Optionally `static constexpr std::string_view name`, the wire name of `T`.
template <class T>
struct codec {};

}  // namespace isolates::wire
