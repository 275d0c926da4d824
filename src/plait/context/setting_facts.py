"""The shape of Claude Code 2.1.358's settings, from the `Settings` type that its SDK publishes."""

from plait.context.facts import words

KEYS = words("""
    $schema additionalMarketplaces advisorModel agent agentPushNotifEnabled allowAllClaudeAiMcps
    allowClaudeInChromeWithManagedMcp allowedChannelPlugins allowedHttpHookUrls allowedMarketplaces
    allowedMcpServers allowedProviders allowManagedHooksOnly allowManagedMcpServersOnly
    allowManagedPermissionRulesOnly allowNestedModelAccessUnderForceLogin alwaysThinkingEnabled
    apiKeyHelper appendPlugins askUserQuestionTimeout attribution attributionProject
    attributionProjectPolicy autoCompactEnabled autoCompactWindow autoContinueAtUsageLimit
    autoDreamEnabled autoMemoryDirectory autoMemoryEnabled autoMode autoScrollEnabled
    autoUpdatesChannel autoUploadSessions availableModels availableModelsMatch awsAuthRefresh
    awsCredentialExport bashEditDiffEnabled bashOutputMaxChars blockedMarketplaces channelsEnabled
    claudeMd claudeMdExcludes cleanupPeriodDays companyAnnouncements crossSessionInbound
    customHeadersHelper daemonColdStart defaultShell defaultView deniedMcpServers deniedModels
    desktopMcpServersListScope desktopSessionCleanupPeriodDays dialogExpiry disableAgentView
    disableAllHooks disableArtifact disableAutoMode disableBundledSkills disableClaudeAiConnectors
    disableCommandPluginSources disableDeepLinkRegistration disabledMcpjsonServers
    disableRemoteControl disableReplyCheck disableSideloadFlags disableSkillShellExecution
    disableWindowsBashCommandSplit disableWorkflows downloadsMirrorUrl editorMode effortLevel
    emojiCompletionEnabled enableAllProjectMcpServers enableArtifact enabledMcpjsonServers
    enabledPlugins enableWorkflows enforceAvailableModels env extraKnownMarketplaces fallbackModel
    fastMode fastModePerSessionOptIn feedbackDrafts feedbackSurveyRate fileCheckpointingEnabled
    fileSuggestion footerLinksRegexes forceLoginGatewayUrl forceLoginMethod forceLoginOrgUUID
    forceRemoteSettingsRefresh gatewayInternalNetworks gcpAuthRefresh hooks httpHookAllowedEnvVars
    idleCompaction includeCoAuthoredBy includeGitInstructions inferenceIdpOidc
    inputNeededNotifEnabled isolatePeerMachines keybindingFlavor language lockedEffortLevel
    managedMcpServers managedSourcesBehavior maxEffortLevel maxProseWidth minimumVersion model
    modelOverrides modelPicker modelPricing modelSettings otelHeadersHelper outputStyle
    parentSettingsBehavior permissions plansDirectory pluginConfigs pluginRedirects
    pluginSuggestionMarketplaces pluginTrustMessage policyHelper precomputeCompactionEnabled
    preferredNotifChannel prefersReducedMotion prependPlugins processWrapper promptCacheTtl
    promptSuggestionEnabled proxyAuthHelper prUrlTemplate remote remoteControlAtStartup
    requiredMaximumVersion requiredMinimumVersion respectGitignore respondToBashCommands sandbox
    showClearContextOnPlanAccept showMessageTimestamps showThinkingSummaries showTurnDuration
    skillListingBudgetFraction skillListingMaxDescChars skillOverrides skipAutoPermissionPrompt
    skipDangerousModePermissionPrompt skipWebFetchPreflight skipWorkflowUsageWarning spellcheck
    spinnerTipsEnabled spinnerTipsOverride spinnerVerbs sshConfigs sshHostCommands statusLine
    strictKnownMarketplaces strictPluginOnlyCustomization subagentPromptCacheTtl subagentStatusLine
    switchModelsOnFlag syncClaudeAiPlugins syncClaudeAiSkills syntaxHighlightingDisabled
    taskOutputMaxChars teammateMode terminalProgressBarEnabled terminalTitleFromRename theme
    timeFormat timeZone todoFeatureEnabled tui ultracode useAutoModeDuringPlan verbose viewMode
    vimInsertModeRemaps voice voiceEnabled wheelScrollAccelerationEnabled
    workflowKeywordTriggerEnabled workflowSizeGuideline worktree wslInheritsWindowsSettings
""")
PERMISSION_KEYS = words("""
    additionalDirectories allow ask blockReadsExemptPaths blockReadsOutsideWorkingDirectories
    blockWritesOutsideWorkingDirectories defaultMode deny denyInsteadOfPrompting disableAutoMode
    disableBypassPermissionsMode webFetchAllowRulesSkipAsk workingDirectoriesAsGiven
    workingDirectoriesExclude
""")
HOOK_EVENTS = words("""
    ConfigChange CwdChanged DirectoryAdded Elicitation ElicitationResult FileChanged
    InstructionsLoaded Interrupt MessageDisplay Notification PermissionDenied PermissionRequest
    PostCompact PostModelSwitch PostToolBatch PostToolUse PostToolUseFailure PreCompact
    PreModelSwitch PreSkillShellCommand PreToolUse SessionEnd SessionStart Setup Stop StopFailure
    SubagentStart SubagentStop TaskCompleted TaskCreated TeammateIdle UserPromptExpansion
    UserPromptSubmit WorktreeCreate WorktreeRemove
""")
TOOL_EVENTS = words("PreToolUse PostToolUse PostToolUseFailure PermissionRequest PermissionDenied")

# For each type of hook, the keys that it cannot do without.
HOOK_TYPES = {
    "command": ("command",),
    "prompt": ("prompt",),
    "agent": ("prompt",),
    "http": ("url",),
    "mcp_tool": ("server", "tool"),
}
HOOK_KEYS = words("""
    allowedEnvVars args async asyncRewake command continueOnBlock headers if input model once
    onFailure prompt server shell statusMessage timeout tool type url
""")

# One value of the wrong type here makes Claude Code drop the whole file.
TYPES = {
    **dict.fromkeys(words("enabledPlugins env permissions sandbox statusLine"), "an object"),
    **dict.fromkeys(words("apiKeyHelper model outputStyle"), "text"),
    **dict.fromkeys(words("enableAllProjectMcpServers includeCoAuthoredBy"), "true or false"),
    "cleanupPeriodDays": "a number",
}
PERMISSION_TYPES = dict.fromkeys(words("additionalDirectories allow ask deny"), "a list")
PERMISSION_DEFAULTS = {"defaultMode": "default"}

# Keys that people look for here, and where each belongs.
MISPLACED = {
    "mcpServers": "move it to .mcp.json",
    "allowedTools": "write 'allow' under 'permissions'",
    "disallowedTools": "write 'deny' under 'permissions'",
    "ignorePatterns": "write Read(PATTERN) rules in 'deny' under 'permissions'",
    "customInstructions": "move the text to CLAUDE.md",
    **dict.fromkeys(PERMISSION_KEYS, "move it under 'permissions'"),
    **dict.fromkeys(HOOK_EVENTS, "move it under 'hooks'"),
}
