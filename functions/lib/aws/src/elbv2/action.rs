//! What a listener does with a request.

use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_elasticloadbalancingv2::types as sdk;

use crate::kind::*;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Action {
    r#type: String,
    order: Option<i32>,
    target_group_arn: Option<String>,
    forward: Option<Forward>,
    redirect: Option<Redirect>,
    fixed_response: Option<FixedResponse>,
    authenticate_cognito: Option<Cognito>,
    authenticate_oidc: Option<Oidc>,
}

blocks! {
    Forward to [sdk::ForwardActionConfig] from [sdk::ForwardActionConfig] {
        stickiness = target_group_stickiness_config: Option<Stickiness>,
        target_group = target_groups: BTreeSet<Weighted>,
    }

    Stickiness to [sdk::TargetGroupStickinessConfig] from [sdk::TargetGroupStickinessConfig] {
        duration = duration_seconds: Option<i32>,
        enabled: Option<bool>,
    }

    Weighted to [sdk::TargetGroupTuple] from [sdk::TargetGroupTuple] {
        arn = target_group_arn: Option<String>,
        weight: Option<i32>,
    }

    Redirect to [sdk::RedirectActionConfig] from [sdk::RedirectActionConfig] {
        host: Option<String>,
        path: Option<String>,
        port: Option<String>,
        protocol: Option<String>,
        query: Option<String>,
        status_code: Option<String>,
    }

    FixedResponse to [sdk::FixedResponseActionConfig] from [sdk::FixedResponseActionConfig] {
        content_type: Option<String>,
        message_body: Option<String>,
        status_code: Option<String>,
    }

    Cognito to [sdk::AuthenticateCognitoActionConfig] from [sdk::AuthenticateCognitoActionConfig] {
        authentication_request_extra_params: BTreeMap<String, String>,
        on_unauthenticated_request: Option<String>,
        scope: Option<String>,
        session_cookie_name: Option<String>,
        session_timeout: Option<i64>,
        user_pool_arn: Option<String>,
        user_pool_client_id: Option<String>,
        user_pool_domain: Option<String>,
    }

    Oidc to [sdk::AuthenticateOidcActionConfig] from [sdk::AuthenticateOidcActionConfig] {
        authentication_request_extra_params: BTreeMap<String, String>,
        authorization_endpoint: Option<String>,
        client_id: Option<String>,
        client_secret: Option<SecretRef>,
        issuer: Option<String>,
        on_unauthenticated_request: Option<String>,
        scope: Option<String>,
        session_cookie_name: Option<String>,
        session_timeout: Option<i64>,
        token_endpoint: Option<String>,
        user_info_endpoint: Option<String>,
    }
}

fn fill(field: &mut Option<String>, default: &str) {
    field.get_or_insert_with(|| default.into());
}

// Both sorts of login have these fields, with no type in common.
macro_rules! fill_login {
    ($login:expr) => {
        if let Some(login) = &mut $login {
            fill(&mut login.on_unauthenticated_request, "authenticate");
            fill(&mut login.scope, "openid");
            fill(&mut login.session_cookie_name, "AWSELBAuthSessionCookie");
            login.session_timeout.get_or_insert(604_800);
        }
    };
}

/// Puts actions in their order, with the defaults that AWS gives back.
pub fn tidy(actions: &mut [Action]) {
    actions.sort_by_key(|action| action.order.unwrap_or(i32::MAX));
    for action in actions {
        action.order = None;
        action.tidy_forward();
        if let Some(redirect) = &mut action.redirect {
            fill(&mut redirect.host, "#{host}");
            fill(&mut redirect.path, "/#{path}");
            fill(&mut redirect.port, "#{port}");
            fill(&mut redirect.protocol, "#{protocol}");
            fill(&mut redirect.query, "#{query}");
        }
        action
            .fixed_response
            .iter_mut()
            .for_each(|response| fill(&mut response.status_code, "503"));
        fill_login!(action.authenticate_cognito);
        fill_login!(action.authenticate_oidc);
    }
}

impl Action {
    /// AWS gives one target group back both ways. We keep the shorter that says it all.
    fn tidy_forward(&mut self) {
        let Some(mut forward) = self.forward.take() else { return };
        forward.stickiness.take_if(|stickiness| stickiness.enabled != Some(true));
        if forward.target_group.len() <= 1 && forward.stickiness.is_none() {
            self.target_group_arn = forward
                .target_group
                .pop_first()
                .and_then(|group| group.arn)
                .or(self.target_group_arn.take());
            return;
        }
        let weighted = |group: Weighted| Weighted { weight: group.weight.or(Some(1)), ..group };
        forward.target_group = forward.target_group.into_iter().map(weighted).collect();
        (self.target_group_arn, self.forward) = (None, Some(forward));
    }

    pub fn from_sdk(action: &sdk::Action) -> Self {
        Self {
            r#type: word(action.r#type()).unwrap_or_default(),
            order: action.order,
            target_group_arn: take(&action.target_group_arn),
            forward: take(&action.forward_config),
            redirect: take(&action.redirect_config),
            fixed_response: take(&action.fixed_response_config),
            authenticate_cognito: take(&action.authenticate_cognito_config),
            authenticate_oidc: take(&action.authenticate_oidc_config),
        }
    }

    pub async fn to_sdk(&self, aws: &Aws, order: Option<i32>) -> Result<sdk::Action> {
        let mut oidc: Option<sdk::AuthenticateOidcActionConfig> = self.authenticate_oidc.put();
        if let Some((config, secret)) = oidc
            .as_mut()
            .zip(self.authenticate_oidc.as_ref().and_then(|oidc| oidc.client_secret.as_ref()))
        {
            config.client_secret = Some(crate::secretsmanager::reveal(aws, secret).await?);
        }
        Ok(sdk::Action::builder()
            .r#type(self.r#type.put())
            .set_order(order)
            .set_target_group_arn(self.target_group_arn.clone())
            .set_forward_config(self.forward.put())
            .set_redirect_config(self.redirect.put())
            .set_fixed_response_config(self.fixed_response.put())
            .set_authenticate_cognito_config(self.authenticate_cognito.put())
            .set_authenticate_oidc_config(oidc)
            .build())
    }
}
