"""Serves a real WordPress on loopback, from Debian's packages, or a mock of its API."""

import getpass
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.projects import eventually

PACKAGE = Path("/usr/share/wordpress")
THEME = "twentytwentyone"

_CONFIG = """<?php
foreach ([
    'DB_NAME' => 'blog', 'DB_USER' => 'root', 'DB_PASSWORD' => '', 'DB_CHARSET' => 'utf8mb4',
    'DB_HOST' => 'localhost:{socket}', 'WP_HOME' => '{url}', 'WP_SITEURL' => '{url}',
    'WP_DEFAULT_THEME' => '{theme}', 'DISABLE_WP_CRON' => true, 'WP_HTTP_BLOCK_EXTERNAL' => true,
] as $name => $value) define($name, $value);
$table_prefix = 'wp_';
require_once __DIR__ . '/wp-settings.php';
"""
_PLUGIN = """<?php
add_filter('pre_http_request', function () { return new WP_Error('closed', 'loopback only'); });
add_filter('pre_wp_mail', '__return_false');
"""
_INSTALL = """
require_once ABSPATH . 'wp-admin/includes/upgrade.php';
wp_install('Harbour notes', 'harbourmaster', 'desk@example.org', true, '', wp_generate_password());
foreach ([1, 2, 3] as $sample) wp_delete_post($sample, true);
foreach ([
    'permalink_structure' => '/%year%/%postname%/', 'rewrite_rules' => '', 'show_avatars' => 0,
    'timezone_string' => 'Europe/Berlin', 'page_comments' => 1, 'comments_per_page' => 20,
] as $name => $value) update_option($name, $value);
"""
_HELPERS = """
function post($title, $date) {
    return wp_insert_post(['post_title' => $title, 'post_content' => "All about $title.",
        'post_status' => 'publish', 'post_author' => 1, 'post_date' => $date]);
}
function comment($post, $author, $text, $time, $parent = 0, $approved = 1) {
    $utc = gmdate('Y-m-d H:i:s', $time);
    return wp_insert_comment(['comment_post_ID' => $post, 'comment_author' => $author,
        'comment_content' => $text, 'comment_parent' => $parent, 'comment_approved' => $approved,
        'user_id' => (int) ($author == 'harbourmaster'),
        'comment_date_gmt' => $utc, 'comment_date' => get_date_from_gmt($utc)]);
}
"""


def mock_api(site, posts, private=(), page_size=100):
    """`posts` maps each comment's id to its post's. It and `private` are read at each request."""

    def comments(asked):
        wanted = set(map(int, asked["post"].split(","))) if "post" in asked else set(posts.values())
        if "post" in asked and wanted.intersection(private):
            return 401, {}, {"code": "rest_cannot_read_post"}
        ids = sorted((number for number, post in posts.items() if post in wanted), reverse=True)
        size = min(page_size, int(asked["per_page"]))
        items = [
            {"id": n, "post": posts[n], "parent": 0, "author": 0, "author_name": "Jo"}
            | {"date_gmt": "2024-03-01T10:00:00", "content": {"rendered": f"No. {n}"}}
            | {"link": f"{site.url}/{posts[n]}#comment-{n}"}
            for n in ids[(int(asked["page"]) - 1) * size :][:size]
            if posts[n] not in private
        ]
        return 200, {"X-WP-Total": len(ids), "X-WP-TotalPages": -(-len(ids) // size)}, items

    site.pages["/"] = (200, {"Link": f'<{site.url}/wp-json/>; rel="https://api.w.org/"'}, "Blog")
    site.pages["/wp-json/wp/v2/comments"] = comments


def is_installed():
    has_programs = all(map(shutil.which, ["php", "mariadbd"]))
    return has_programs and (PACKAGE / "wp-content" / "themes" / THEME).exists()


class Blog:
    def __init__(self, folder, port):
        self.folder, self.url = folder, f"http://127.0.0.1:{port}"

    def php(self, code, before=""):
        """Runs code inside WordPress, with `post` and `comment` at hand, and returns its output."""
        script = f"<?php {before} require '{self.folder}/site/wp-load.php'; {_HELPERS} {code}"
        done = subprocess.run(["php"], input=script, text=True, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@contextmanager
def _running(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def _answers(family, address):
    with socket.socket(family) as probe:
        return probe.connect_ex(address) == 0


@contextmanager
def serving():
    with ExitStack() as stack:
        # A socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wp")))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        sql_socket, site = folder / "sql", folder / "site"
        blog = Blog(folder, port)
        left_out = shutil.ignore_patterns(".htaccess", "*.js", "*.css", "languages")
        shutil.copytree(PACKAGE, site, ignore=left_out, ignore_dangling_symlinks=True)
        shutil.copy(
            PACKAGE / "wp-content/themes" / THEME / "style.css", site / "wp-content/themes" / THEME
        )
        (site / "wp-config.php").write_text(
            _CONFIG.format(socket=sql_socket, url=blog.url, theme=THEME)
        )
        (site / "wp-content/mu-plugins").mkdir(exist_ok=True)
        (site / "wp-content/mu-plugins/tests.php").write_text(_PLUGIN)

        place = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
        subprocess.run(["mariadb-install-db", *place], check=True, capture_output=True)
        options = ["--skip-networking", "--skip-grant-tables", "--innodb-flush-log-at-trx-commit=0"]
        stack.enter_context(_running("mariadbd", *place, f"--socket={sql_socket}", *options))
        eventually(lambda: _answers(socket.AF_UNIX, str(sql_socket)))
        create = [
            "mariadb",
            "--no-defaults",
            f"--socket={sql_socket}",
            "-e",
            "CREATE DATABASE blog",
        ]
        subprocess.run(create, check=True)
        blog.php(_INSTALL, before="define('WP_INSTALLING', true);")

        stack.enter_context(
            _running("php", "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{port}", "-t", site)
        )
        eventually(lambda: _answers(socket.AF_INET, ("127.0.0.1", port)))
        yield blog
