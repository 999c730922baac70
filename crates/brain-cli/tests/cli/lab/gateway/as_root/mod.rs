//! The real Claude Code, a scripted model and the real Home Assistant, in a network namespace that
//! has only loopback.

mod chat;
mod files;
mod fixes;
mod judge;
mod panel;
mod replay;
mod sandbox;
mod stage;
mod terminal;
mod unwatched;
mod voice;

use self::stage::Stage;

#[test]
fn chats_tasks_and_the_judge() {
    let mut stage = Stage::up();
    chat::a_read_needs_no_card(&mut stage);
    chat::a_change_waits_for_a_card(&mut stage);
    chat::an_edit_raises_one_card(&mut stage);
    chat::always_allow_is_one_rule_and_ends_with_the_daemon(&mut stage);
    chat::discuss_always_asks(&mut stage);
    chat::the_switch_reaches_the_next_message_and_no_task(&mut stage);
    chat::an_answer_streams_can_be_interrupted_and_resumes(&mut stage);
    chat::a_killed_daemon_ends_the_chat(&mut stage);
    judge::never_sees_what_was_read(&mut stage);
    judge::only_a_clean_verdict_counts(&mut stage);
    judge::offers_a_form_for_a_rule(&mut stage);
    terminal::a_chat_puts_its_card_to_the_person(&mut stage);
    terminal::prompts(&mut stage);
    terminal::keeps_its_switch_and_outlives_the_daemon(&mut stage);
}

#[test]
fn files_and_the_sandbox() {
    let mut stage = Stage::up();
    sandbox::the_doctor_finds_all_well(&mut stage);
    sandbox::a_script_cannot_unlock_the_door(&mut stage);
    sandbox::no_secret_is_within_reach(&mut stage);
    sandbox::the_hooks_stay_on(&mut stage);
    files::a_command_is_undone_byte_for_byte(&mut stage);
    files::file_tools_are_checked_first(&mut stage);
    files::what_the_gate_refuses_is_put_back(&mut stage);
    files::a_move_is_checked_like_a_write(&mut stage);
    files::other_peoples_changes_are_left_alone(&mut stage);
    files::a_reload_checks_the_disk_first(&mut stage);
    files::an_agents_undo_is_gated(&mut stage);
    files::are_handed_over(&mut stage);
    files::a_kill_during_a_snapshot_loses_nothing(&mut stage);
    files::can_be_mended_while_home_assistant_is_down(&mut stage);
    sandbox::the_doctor_names_what_a_plain_container_lacks(&mut stage);
    sandbox::an_ordinary_user_is_confined_too(&mut stage);
}

#[test]
fn findings_and_fixes() {
    let mut stage = Stage::up();
    fixes::a_renamed_light_is_found_fixed_and_undone(&mut stage);
    fixes::a_fix_is_looked_at_again(&mut stage);
    fixes::the_checks_find_what_is_wrong(&mut stage);
    fixes::claude_plans_read_only_and_offers_in_a_discussion(&mut stage);
    fixes::a_proposal_takes_a_press_and_is_undone(&mut stage);
    fixes::a_failing_step_or_a_crash_leaves_the_files_as_they_were(&mut stage);
    fixes::a_claude_step_is_held_to_its_contract(&mut stage);
    fixes::put_them_back_restores_a_light_and_skips_a_lock(&mut stage);
    fixes::what_runs_is_what_was_shown(&mut stage);
    fixes::a_second_fix_leaves_the_first_to_be_undone(&mut stage);
    replay::counts_equal_the_real_runs(&mut stage);
}

#[test]
fn voice_tasks_cameras_and_schedules() {
    let mut stage = Stage::up();
    voice::is_set_up_by_address(&mut stage);
    voice::each_level_does_and_refuses(&mut stage);
    voice::an_assistant_sees_only_what_is_exposed(&mut stage);
    voice::blocked_services_and_satellites(&mut stage);
    voice::an_automation_runs_a_task(&mut stage);
    voice::no_agent_gains_a_wider_channel(&mut stage);
    unwatched::the_resident_confirms_a_leak(&mut stage);
    unwatched::the_thirteenth_look_is_refused(&mut stage);
    unwatched::a_scheduled_run_changes_nothing(&mut stage);
    unwatched::healing_reloads_what_is_not_protected(&mut stage);
    unwatched::the_summary_tells_the_week(&mut stage);
    voice::comes_back_after_a_restart(&mut stage);
}
