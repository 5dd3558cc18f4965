#pragma once

#include <isolates/actors.hpp>

#include <latch>
#include <memory>

struct gate {
    std::latch reached{1};
    std::latch opened{1};
};

/// A message whose handler calls `wait`.
struct block {
    void wait() const {
        at->reached.count_down();
        at->opened.wait();
    }

    isolates::shared<gate> at;
};

/// Keeps an actor in one handler for as long as it exists.
class blockade {
public:
    explicit blockade(isolates::send_port<block> const& target) {
        target.send(block{isolates::share(at_)});
        at_->reached.wait();
    }

    ~blockade() { at_->opened.count_down(); }

private:
    std::shared_ptr<gate> at_ = std::make_shared<gate>();
};
