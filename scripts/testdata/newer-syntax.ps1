# Prints "file: finding" for syntax that Windows PowerShell 5.1 cannot parse, and
# for automatic variables that it lacks.
foreach ($path in $args) {
    $tokens = $errors = $null
    $ast = [Management.Automation.Language.Parser]::ParseFile($path, [ref]$tokens, [ref]$errors)
    $findings = @($errors.Message) + $tokens.Where({
        $_.Kind -in 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals', 'QuestionDot', 'QuestionLBracket',
            'AndAnd', 'OrOr', 'Clean' -or
        ($_.Kind -eq 'Number' -and $_.Text -match '^0b|[uysn]$|ul$') -or
        ($_.Kind -eq 'StringExpandable' -and $_.Text -cmatch '`(e|u\{)') -or
        ($_.Kind -eq 'Variable' -and $_.Name -in 'IsWindows', 'IsLinux', 'IsMacOS', 'IsCoreCLR', 'PSStyle')
    }).Text + $ast.FindAll({
        param($node)
        $node -is [Management.Automation.Language.PipelineAst] -and
            ($node.Background -or $node.Extent.Text -match '(?m)^\s*\|')
    }, $true).Extent.Text
    foreach ($finding in $findings) { if ($finding) { "$([IO.Path]::GetFileName($path)): $finding" } }
}
