//! The same tools on standard input and output. This runs on the agent's side and holds only the
//! agent's token, so it passes each call to the gateway.

use brain_haclient::Relay;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult,
    PaginatedRequestParams, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Value, json};

use super::server::{server_config, tools_for};
use super::tools::Tools;
use crate::base::DaemonError;

struct Bridge(Relay);

impl ServerHandler for Bridge {
    fn get_info(&self) -> ServerConfig {
        server_config()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(tools_for(&Tools::tool_router(), brain_policy::Channel::ClientRead))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let params =
            json!({ "name": request.name, "arguments": request.arguments.unwrap_or_default() });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        let failed =
            |text: String| Ok(CallToolResult::error(vec![ContentBlock::text(text)]).into());
        let answer = match context.ct.run_until_cancelled(self.0.call_mcp(call)).await {
            Some(Ok(answer)) => answer,
            Some(Err(error)) => return failed(format!("brAIn's gateway did not answer: {error}.")),
            None => return failed("The call was cancelled.".into()),
        };
        if let Some(result) =
            answer.get("result").and_then(|it| CallToolResult::deserialize(it).ok())
        {
            return Ok(result.into());
        }
        let text = |pointer| answer.pointer(pointer).and_then(Value::as_str).map(String::from);
        failed(text("/error/message").or_else(|| text("/message")).unwrap_or_else(|| {
            "HASS_SERVER is not brAIn's gateway. Set it to the address of `brain serve`.".into()
        }))
    }
}

/// Serves MCP on standard input and output until they close. `gateway` is brAIn's address, with an
/// agent's token.
pub async fn serve_stdio(gateway: &brain_haclient::Server) -> Result<(), DaemonError> {
    let failed = |error: &dyn std::fmt::Display| DaemonError::Other(format!("MCP: {error}"));
    let running = Bridge(Relay::new(gateway)?).serve(rmcp::transport::stdio()).await;
    running
        .map_err(|error| failed(&error))?
        .waiting()
        .await
        .map(drop)
        .map_err(|error| failed(&error))
}
