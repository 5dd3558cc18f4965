#pragma once

#include <isolates/actors/patterns/detail/topic_syntax.hpp>
#include <isolates/actors/ports/send_port.hpp>
#include <isolates/actors/services/broadcast.hpp>

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace isolates::detail::patterns {

/// Ports under patterns, as a trie of the patterns' tokens. All patterns and topics must be valid.
template <class M>
class pattern_tree {
public:
    using port_type = send_port<M>;

    /// Returns whether the pattern has no other port.
    bool add(std::string_view pattern, port_type const& port) {
        if (pattern.empty()) {
            return ports_.add(port) && ports_.size() == 1;
        }
        auto const [token, rest] = split_first(pattern);
        auto found = children_.find(token);
        if (found == children_.end()) {
            found = children_.emplace(token, std::make_unique<pattern_tree>()).first;
        }
        return found->second->add(rest, port);
    }

    /// Returns whether the pattern has lost its last port.
    bool remove(std::string_view pattern, port_type const& port) noexcept {
        if (pattern.empty()) {
            return ports_.remove(port) && ports_.empty();
        }
        auto const [token, rest] = split_first(pattern);
        auto const found = children_.find(token);
        if (found == children_.end() || !found->second->remove(rest, port)) {
            return false;
        }
        if (found->second->ports_.empty() && found->second->children_.empty()) {
            children_.erase(found);
        }
        return true;
    }

    /// Puts the ports whose patterns match `topic` into the empty `matched`, each of them once.
    void match(std::string_view topic, std::vector<port_type>& matched) const {
        int patterns = 0;
        visit_matches(topic, [&](broadcast<M> const& ports) {
            matched.insert(matched.end(), ports.begin(), ports.end());
            patterns += ports.empty() ? 0 : 1;
        });
        if (patterns > 1) {
            std::unordered_set<port_type> seen;
            std::erase_if(matched,
                          [&](port_type const& each) { return !seen.insert(each).second; });
        }
    }

    /// Calls `visit(pattern, ports)` for each pattern that has a port.
    void visit_patterns(auto const& visit, std::string const& prefix = {}) const {
        for (auto const& [token, child] : children_) {
            if (!child->ports_.empty()) {
                visit(prefix + token, child->ports_);
            }
            child->visit_patterns(visit, prefix + token + '.');
        }
    }

private:
    void visit_matches(std::string_view topic, auto const& visit) const {
        if (topic.empty()) {
            visit(ports_);
            return;
        }
        auto const [token, rest] = split_first(topic);
        for (std::string_view const key : {token, any_token, any_tail}) {
            if (auto const found = children_.find(key); found != children_.end()) {
                found->second->visit_matches(key == any_tail ? "" : rest, visit);
            }
        }
    }

    broadcast<M> ports_;  // Of the pattern that ends here.
    std::map<std::string, std::unique_ptr<pattern_tree>, std::less<>> children_;
};

}  // namespace isolates::detail::patterns
