//! `pleat tools`: the MCP server that an agent starts. It knows the tools, and leaves each call to the daemon.

use std::{path::PathBuf, sync::Arc};

use anyhow::Context;
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use pleat_protocol::{component::TOOLS, message::encode};
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use tokio::sync::Mutex;

use super::{
    MAX_ARGUMENTS_LEN, SERVER_NAME,
    desk::{Call, Greeting, Offer, Verdict},
    schema,
};
use crate::{
    VERSION, context,
    net::socket::{self, Messages},
};

pub const SUBCOMMAND: &str = "tools";

pub const GUIDANCE: &str = "The user reads your replies in a browser, where these tools draw live components. Use one \
    when it is clearer than prose: numbers to compare, results of checks, a long job, a choice, a picture. Keep short \
    answers as prose, and do not repeat a component's content in text. Give facts only: totals, scales and colours \
    are worked out for you. Calling again with the same id updates a component in place. A button's action is prompt \
    (sends its text as the user's message), tool (shows the user a read-only result) or pin. Paths are relative to \
    the workspace.";

/// Where agents put their own id for a call.
const CALL_KEYS: [&str; 2] = ["claudecode/toolUseId", "callId"];

struct Server {
    daemon: Mutex<Messages>,
    offer: Offer,
}

pub async fn run(state: PathBuf, ticket: String, offer: Offer) -> anyhow::Result<()> {
    let mut daemon = socket::connect(&state).context("Cannot reach Pleat")?;
    daemon.send(Bytes::from(encode(&Greeting { ticket }))).await?;
    let server = Server { daemon: Mutex::new(daemon), offer };
    server.serve((tokio::io::stdin(), tokio::io::stdout())).await?.waiting().await?;
    Ok(())
}

pub fn tools() -> Vec<Tool> {
    let tool = |tool: &pleat_protocol::component::Tool| {
        Tool::new(
            tool.name,
            tool.about,
            Arc::new(schema::of_tool(tool).as_object().cloned().unwrap_or_default()),
        )
    };
    TOOLS.iter().map(tool).collect()
}

impl Server {
    async fn ask(&self, call: Call) -> Option<Verdict> {
        let mut daemon = self.daemon.lock().await;
        daemon.send(Bytes::from(encode(&call))).await.ok()?;
        serde_json::from_slice(&daemon.next().await?.ok()?).ok()
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let info = ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(SERVER_NAME, VERSION));
        if self.offer.draws { info.with_instructions(GUIDANCE) } else { info }
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let offered = [self.offer.draws.then(tools), self.offer.recalls.then(context::tools::definitions)];
        Ok(ListToolsResult::with_all_items(offered.into_iter().flatten().flatten().collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let key = CALL_KEYS.iter().find_map(|key| context.meta.0.0.get(*key)?.as_str()).map(Into::into);
        let mut arguments = serde_json::Value::Object(request.arguments.unwrap_or_default()).to_string();
        // Enough for the daemon to see that it is too much.
        arguments.truncate(arguments.ceil_char_boundary(MAX_ARGUMENTS_LEN + 1));
        let verdict = self.ask(Call { tool: request.name.into(), arguments, key }).await;
        Ok(match verdict.unwrap_or_else(|| Err("Pleat is not running. Answer in text.".into())) {
            Ok(words) => CallToolResult::success(vec![ContentBlock::text(words)]),
            Err(words) => CallToolResult::error(vec![ContentBlock::text(words)]),
        }
        .into())
    }
}
