// A run's order as text: SEED-FINGERPRINT-STRETCH-STRETCH..., where a stretch is AGENTxSTEPS. The
// fingerprint, in hexadecimal, is a hash of who took each of those steps and on whom. Then come
// the injections, each as cPOSITIONxANSWER.
#pragma once

#include <isolates/actors/core/error.hpp>
#include <isolates/actors/testing/detail/orders/injections.hpp>
#include <isolates/actors/testing/detail/orders/order.hpp>

#include <algorithm>
#include <charconv>
#include <string>
#include <string_view>
#include <vector>

namespace isolates::detail {

/// Steps in a row by one agent.
struct stretch {
    agent_id agent = 0;
    std::size_t steps = 0;
};

struct schedule {
    static schedule parse(std::string_view text) {
        std::string_view rest = text.substr(std::min(text.find_first_not_of(blanks), text.size()));
        rest = rest.substr(0, rest.find_last_not_of(blanks) + 1);

        auto const read = [&](std::string_view separators, auto& number, int base) {
            bool const separated =
                separators.empty() ||
                (!rest.empty() && separators.find(rest[0]) != std::string_view::npos);
            rest.remove_prefix(separated && !separators.empty() ? 1 : 0);
            auto const [end, failed] =
                std::from_chars(rest.data(), rest.data() + rest.size(), number, base);
            if (!separated || failed != std::errc()) {
                throw usage_error("this is no schedule; copy it whole from a failure of explore: " +
                                  std::string(text.substr(0, 200)));
            }
            rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
        };

        schedule parsed;
        read("", parsed.seed, 10);
        read("-", parsed.fingerprint, 16);
        while (!rest.empty()) {
            if (rest.starts_with("-c")) {
                rest.remove_prefix(1);
                injection& added = parsed.injections.emplace_back();
                read("c", added.position, 10);
                read("xX", added.answer, 10);
                continue;
            }
            stretch& added = parsed.stretches.emplace_back();
            read("-", added.agent, 10);
            read("xX", added.steps, 10);
        }
        return parsed;
    }

    std::string text() const {
        char hex[8] = {};
        std::string written = std::to_string(seed) + '-';
        written.append(hex, std::to_chars(hex, hex + sizeof hex, fingerprint, 16).ptr);
        for (auto const& [agent, steps] : stretches) {
            written += '-' + std::to_string(agent) + 'x' + std::to_string(steps);
        }
        for (injection const& each : injections) {
            written += "-c" + std::to_string(each.position) + 'x' + std::to_string(each.answer);
        }
        return written;
    }

    void add(step taken) {
        if (stretches.empty() || stretches.back().agent != taken.agent) {
            stretches.push_back({taken.agent, 0});
        }
        ++stretches.back().steps;
        auto const bits =
            std::uint64_t{fingerprint} << 32 ^ std::uint64_t{taken.agent} << 16 ^ taken.subject;
        fingerprint = static_cast<std::uint32_t>(random_bits::mix(bits + 1));
    }

    static constexpr std::string_view blanks = " \t\r\n\"'";

    std::uint64_t seed = 0;
    std::uint32_t fingerprint = 0;
    std::vector<stretch> stretches{};
    std::vector<injection> injections{};
};

/// Notes the steps that another order takes.
class recorded_order final : public order {
public:
    explicit recorded_order(order& inner) : inner_(inner) { taken_.reserve(256); }

    std::size_t choose(std::span<agent_id const> ready) override { return inner_.choose(ready); }

    void on_step(step taken) override {
        inner_.on_step(taken);
        taken_.push_back(taken);
    }

    std::size_t steps() const noexcept { return taken_.size(); }

    schedule as_schedule(std::uint64_t seed, std::vector<injection> injections) const {
        schedule whole{.seed = seed, .injections = std::move(injections)};
        for (step const each : taken_) {
            whole.add(each);
        }
        return whole;
    }

private:
    order& inner_;
    std::vector<step> taken_;
};

/// Follows a script as far as it can, skipping the rest of a stretch whose agent is not ready.
/// After the script, an agent goes on while it can, within reason, and then whoever has waited
/// longest. The clock comes last, so that no thread seems to stall unless the script says so.
class scripted_order final : public order {
public:
    /// Steps after the script are noted too, until there are `noted_stretches` in all.
    explicit scripted_order(std::vector<stretch> script, std::size_t noted_stretches = 0)
        : script_(std::move(script)), noted_stretches_(noted_stretches) {}

    schedule followed;

    std::size_t choose(std::span<agent_id const> ready) override {
        for (; next_ < script_.size(); ++next_) {
            std::size_t const place = place_of(script_[next_].agent, ready);
            if (script_[next_].steps != 0 && place != ready.size()) {
                --script_[next_].steps;
                return place;
            }
        }
        std::size_t const clock = place_of(clock_agent, ready);
        if (clock != ready.size() && (ready.size() == 1 || ++clock_waits_ > most_unfair_choices)) {
            clock_waits_ = 0;
            return clock;
        }
        std::size_t const place = place_of(latest_.agent, ready);
        bool const goes_on =
            place != ready.size() && place != clock && latest_.steps < longest_stretch;
        return goes_on ? place : clock == 0 ? 1 : 0;
    }

    void on_step(step taken) override {
        latest_ = {taken.agent, taken.agent == latest_.agent ? latest_.steps + 1 : 1};
        if (next_ < script_.size() || followed.stretches.size() < noted_stretches_) {
            followed.add(taken);
        }
    }

private:
    static constexpr std::size_t longest_stretch = 64;

    std::vector<stretch> script_;
    std::size_t noted_stretches_;
    std::size_t next_ = 0;
    std::size_t clock_waits_ = 0;
    stretch latest_;
};

}  // namespace isolates::detail
