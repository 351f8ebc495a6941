import subprocess

from playwright.sync_api import expect

from processes import BINARY


def test_after_going_back_in_time_a_deleted_topic_returns_and_later_messages_go(stage, new_device):
    stage.start_cluster()
    ana = stage.user("ana")
    ana.publish(body="Before the backup")
    device = new_device().sign_in("ana")
    backup = [stage.folder / "backup.db", "--data", stage.folder / "node1"]
    subprocess.run([BINARY, "backup", *backup], check=True)
    ana.send("DELETE", "topics/alerts")
    ana.publish("later", body="After the backup")
    device.open_topic("later").expect_text("After the backup")

    stage.nodes[0].kill()
    subprocess.run([BINARY, "restore", *backup], check=True)
    stage.nodes[0].start()
    stage.settle()
    ana.publish(body="After the restore")
    device.go("")
    device.page.reload()
    device.open_topic("alerts").expect_text("After the restore")
    device.expect_text("Before the backup")
    expect(device.page.get_by_text("After the backup")).to_have_count(0)
