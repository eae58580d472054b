//! The dashboard's files, embedded. They hold no data: the page gets all of it from `/api/v1`.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Only our own scripts and styles run, and no string can be assigned as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

macro_rules! assets {
    ($media_type:literal: $($name:literal)*) => {
        [$((concat!("/assets/", $name), $media_type, include_str!(concat!("assets/", $name)))),*]
    };
}

pub fn router() -> Router {
    let page = [("/", "text/html; charset=utf-8", include_str!("assets/index.html"))];
    let styles = assets!("text/css; charset=utf-8":
        "parts.css" "screens.css" "shell.css" "text.css" "theme.css" "usage.css");
    let scripts = assets!("text/javascript; charset=utf-8":
        "api.js" "board.js" "cluster.js" "diff.js" "dom.js" "drafts.js" "events.js" "fleet.js"
        "focus.js" "format.js" "forms.js" "icons.js" "inbox.js" "item.js" "lazy.js" "load.js" "main.js"
        "markdown.js" "needs.js" "outcome.js" "overview.js" "pacer.js" "parts.js" "rail.js"
        "pulls.js" "report.js" "route.js" "rows.js" "search.js" "shell.js" "standing.js" "store.js" "stream.js"
        "transcript.js" "usage.js" "work.js");

    let files = page.into_iter().chain(styles).chain(scripts);
    files.fold(Router::new(), |router, (path, media_type, body)| {
        let headers = [
            (header::CONTENT_TYPE, media_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
            // An upgrade must not leave a browser with a mix of old and new modules.
            (header::CACHE_CONTROL, "no-store"),
        ];
        router.route(path, get(move || async move { (headers, body) }))
    })
}
