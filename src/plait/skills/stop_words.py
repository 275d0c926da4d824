"""Words that say little about what a request is for."""

FUNCTION_WORDS = """
about above after again against all almost along already also although always am among an and
another any anybody anyone anything are aren around as at be because been before being below between
both but by can cannot could couldn did didn do does doesn doing don done down during each either
else etc even ever every few for from further had hadn has hasn have haven having he her here hers
herself him himself his how however if in into is isn it its itself just let ll may me might mine
more most much must my myself neither no nor not now of off on once one only onto or other others
otherwise our ours ourselves out over own per please quite rather re really same shall she should
shouldn since so some somebody someone something such than thank thanks that the their theirs them
themselves then there these they this those though through thus to too toward towards under unless
until up upon us ve very via was wasn we were weren what whatever when whenever where whether which
while who whom whose why will with within without won would wouldn yet you your yours yourself
"""

# Articles, pronouns and prepositions of French, German, Italian, Portuguese and Spanish.
FOREIGN_FUNCTION_WORDS = """
au aux avec bitte ce cette con dans das de del dem den der des die du ein eine einen el en est esta
este et fur ich il ist je la las le les los ma mein meine mes mi mit mon para por pour que sur um
uma un una und une von zu
"""

# These can be the point of a request, but seldom are. They count for less.
EVERYDAY_WORDS = """
able actually add allow ask assist available back bad based begin best better big bring call case
certain change come create current currently day detail different easy end enough example existing
fact far feel find first follow full general get give go good got great happen help high hope idea
important include including information instead interested keep kind know large last later least
less like list little long look lot made main make many matter mean mention need never new next
number often old okay part particular people place point possible provide put question ready real
regarding related relevant right run say second see seem set several show simple small specific
start still stuff sure take tell thing think three time today together try turn two type use user
using various want way well whole wish work year
"""
