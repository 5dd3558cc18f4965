// How a link that a send has asked for comes to its end. See `demand_settings`.

namespace isolates::detail {

inline void link_cell::close_if_idle() {
    if (schedules().now() < expiry_) {
        return;
    }
    expire_after(settings_.on_demand->idle_timeout);
    if (session_.leave_if_unused()) {
        begin_closing(time_point::min());
    }
}

inline void link_cell::drop_early_messages() noexcept {
    session_.rule_out_reconnection();
    if (std::size_t const unsent = session_.disconnect(); unsent != 0) {
        was_clean_ = false;
        error_code const cause = last_notice_.cause;
        tell({settings_.own.wanted_name, link_state::disconnected,
              cause ? cause : boost::asio::error::operation_aborted},
             unsent);
    }
}

}  // namespace isolates::detail
